package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lodestone/lodestone/crawl"
	"github.com/lodestone/lodestone/filters"
	"github.com/lodestone/lodestone/internal/archive/catalog/capturedb"
	"github.com/lodestone/lodestone/internal/base/weburl"
	"github.com/lodestone/lodestone/internal/cli/progress"
	"github.com/lodestone/lodestone/internal/service/api/client"
)

func (a *app) logCommand() *cobra.Command {
	var outcomes []string
	var host, source, format string
	var rejected bool
	cmd := &cobra.Command{
		Use:   "log [JOB]",
		Short: "Show what became of each URL of a job (default: the latest)",
		Example: `  lodestone log
  lodestone log 3 --outcome failed,robots --host example.org
  lodestone log --rejected
  lodestone log --rejected dump.nt.gz
  lodestone log --format redirects > redirects.nx`,
		Args: cobra.MaximumNArgs(1),
		RunE: action(func(ctx context.Context, args []string) error {
			if a.json {
				format = "json"
			}
			write := logFormats[format]
			if write == nil {
				return usagef("--format is text, json, access or redirects, not %q", format)
			}
			if rejected && format != "text" && format != "json" {
				return usagef("--rejected is written as text or json, not as %q", format)
			}
			return a.reading(ctx, func(c client.Client) error {
				job, err := logJob(ctx, c, source, args)
				if err != nil {
					return err
				}
				out := bufio.NewWriter(a.stdout)
				if rejected && len(args) == 1 && args[0] != "latest" && strings.Trim(args[0], "0123456789") != "" {
					return errors.Join(a.listRejected(ctx, c, out, args[0], format == "json"), out.Flush())
				}
				err = c.JobLog(ctx, job, host, outcomes, func(e crawl.Entry) error {
					if rejected {
						return writeRejections(ctx, c, out, e, format == "json")
					}
					return write(out, e)
				})
				return errors.Join(err, out.Flush())
			})
		}),
	}
	cmd.Flags().StringSliceVar(&outcomes, "outcome", nil, fmt.Sprintf("only these `outcomes`, of %v", crawl.Outcomes()))
	cmd.Flags().StringVar(&source, "source", "", "the latest run of the source with this `name`, in place of a job")
	cmd.Flags().StringVar(&host, "host", "", "only this `host`, with its port if that is not the usual one")
	cmd.Flags().BoolVar(&rejected, "rejected", false, "list each rejected statement, with its position, in place of the URLs; a loaded file or folder, or a document, may stand in place of the job")
	cmd.Flags().StringVar(&format, "format", "text", "text, json, access (an access log in Squid's `format`) or redirects (a table of them)")
	return cmd
}

var logFormats = map[string]func(io.Writer, crawl.Entry) error{
	"json":      printJSON[crawl.Entry],
	"text":      byLine(logLine),
	"access":    byLine(accessLine),
	"redirects": byLine(redirectLine),
}

func byLine(line func(crawl.Entry) string) func(io.Writer, crawl.Entry) error {
	return func(w io.Writer, e crawl.Entry) (err error) {
		if text := line(e); text != "" {
			_, err = fmt.Fprintln(w, progress.Printable(text))
		}
		return err
	}
}

func logLine(e crawl.Entry) string {
	status := "-"
	if e.Status != 0 {
		status = strconv.Itoa(e.Status)
	}
	return strings.TrimSpace(fmt.Sprintf("%-12s %3s  depth %d  %s  %s", e.Outcome, status, e.Depth, e.URL, e.Reason))
}

// redirectLine returns an entry as a line of a redirect table, "<from> <to> .",
// or "" if it is no redirect.
func redirectLine(e crawl.Entry) string {
	if e.Target == "" {
		return ""
	}
	return "<" + e.URL + "> <" + e.Target + "> ."
}

// accessLine returns an entry as a line of an access log in Squid's native
// format, or "" if the URL got no reply. The time that a request took is not kept, and is 0.
func accessLine(e crawl.Entry) string {
	if e.Status == 0 || e.Time.IsZero() {
		return ""
	}
	mediaType := "-"
	if t := weburl.MediaType(e.MediaType); t != "" {
		mediaType = weburl.Escape(t)
	}
	return fmt.Sprintf("%s 0 127.0.0.1 TCP_MISS/%03d %d GET %s - DIRECT/%s %s",
		strconv.FormatFloat(float64(e.Time.UnixMilli())/1000, 'f', 3, 64), e.Status, e.Bytes, e.URL, weburl.Host(e.URL), mediaType)
}

// A rejection is a line of log --rejected --json.
type rejection struct {
	URL string `json:"url"`
	capturedb.Problem
}

func writeRejections(ctx context.Context, c client.Client, w io.Writer, e crawl.Entry, asJSON bool) error {
	if e.Rejected == 0 {
		return nil
	}
	return c.CaptureProblems(ctx, e.Capture, func(p capturedb.Problem) (err error) {
		switch {
		case !p.Rejected():
		case asJSON:
			err = printJSON(w, rejection{e.URL, p})
		default:
			_, err = fmt.Fprintln(w, progress.Printable(placeOf(e.URL, filters.Problem{Problem: p.Problem, Member: p.Member})+": "+p.Reason))
		}
		return err
	})
}
