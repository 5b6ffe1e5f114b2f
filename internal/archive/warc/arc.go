package warc

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strconv"
	"strings"
)

// arcStart begins a file of ARC, the format that web archives used before WARC.
const arcStart = "filedesc://"

// arcHeader is the line before each record: URL, address, date and media type, in
// version 2 five more fields, and the length. A URL may have spaces in it.
var arcHeader = regexp.MustCompile(`^(.+?) \S* (\d{14})\d* (\S*)(?: .*)? (\d+)\s*$`)

// wholeURL tells a header from one whose first bytes were taken for part of the record before it.
var wholeURL = regexp.MustCompile(`^(?i:https?|ftp|dns|filedesc):`)

// arcRecord reads a record of an ARC file as the WARC record that stands for it.
// afterLineEnd says whether a line end stood between it and the record before.
func (r *Reader) arcRecord(afterLineEnd bool) (*Record, error) {
	var line []byte
	for len(line) == 0 || line[len(line)-1] != '\n' {
		part, err := r.in.ReadSlice('\n')
		line = append(line, part...)
		switch {
		case len(line) > maxHeader:
			return nil, errors.New("its header is longer than 1 MiB")
		case errors.Is(err, io.EOF):
			return nil, ErrCutOff
		case err != nil && !errors.Is(err, bufio.ErrBufferFull):
			return nil, err
		}
	}
	fields := arcHeader.FindStringSubmatch(string(line))
	if fields == nil || !afterLineEnd && !wholeURL.Match(line) {
		return nil, fmt.Errorf("it starts with %.40q, which is no header of ARC: the length of the record before it may be wrong", line)
	}
	var err error
	if r.block.left, err = strconv.ParseInt(fields[4], 10, 64); err != nil {
		return nil, errors.New("it has no valid length")
	}
	record := &Record{Type: "resource", URL: fields[1], Time: parseDate(fields[2]), Header: http.Header{"Content-Type": {fields[3]}}, Body: &r.block, Length: r.block.left}
	switch scheme, _, _ := strings.Cut(strings.ToLower(record.URL), ":"); scheme {
	case "http", "https":
		record.Type = "response"
		r.reply(record)
	case "filedesc", "dns":
		record.Type = "metadata"
	}
	return record, nil
}
