package programs_test

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/lodestone/lodestone/internal/testing/promises"
)

// samples tell the types of flags apart: help names a flag's value, but does not give its type.
var samples = []string{"true", "7", "-7", "1.5", "1,2", "10k", "3MiB", "90s", "2d", "2026-01-01", "word", "name=http://host.test/"}

var (
	flagLine     = regexp.MustCompile(`^  (?:(-\w), |    )(--[\w-]+)( \S)?`)
	defaultValue = regexp.MustCompile(`\(default (.*)\)$`)
	variableName = regexp.MustCompile(`\[(\$\w+)\]`)
)

func TestReleasedCommandsAndFlagsAreKept(t *testing.T) {
	t.Parallel()
	s := newShell(t, nil)
	promises.Check(t, "commands.txt", func(released []string) (lines []string) {
		for program := range programs {
			lines = append(lines, describeCommand(s, program, released)...)
		}
		return lines
	})
}

// describeCommand reads the help of a command, and of those below it.
func describeCommand(s shell, command string, released []string) []string {
	lines := []string{command + "\tcommand"}
	var heading string
	var settings []string
	_, usage, _ := strings.Cut(s.run(command+" --help"), "Usage:\n")
	for line := range strings.SplitSeq(usage, "\n") {
		switch {
		case !strings.HasPrefix(line, " "):
			heading = line
		case heading == "" || heading == "Examples:":
		case heading == "Aliases:":
			for alias := range strings.SplitSeq(strings.TrimSpace(line), ", ") {
				lines = append(lines, command+"\tcalled "+alias)
			}
		case !strings.HasSuffix(heading, "Flags:"):
			lines = append(lines, describeCommand(s, command+" "+strings.Fields(line)[0], released)...)
		case flagLine.MatchString(line):
			name, facts := describeFlag(line)
			for _, fact := range facts {
				lines = append(lines, command+" "+name+"\t"+fact)
			}
			if facts[0] != "switch" {
				for _, value := range valuesToTry(command+" "+name, released) {
					settings = append(settings, name+"="+value)
				}
			}
		}
	}

	values := map[string][]string{}
	for _, setting := range accepted(s, command, settings) {
		name, value, _ := strings.Cut(setting, "=")
		values[name] = append(values[name], value)
	}
	for name, list := range values {
		lines = append(lines, command+" "+name+" values\t"+strings.Join(list, " "))
	}
	return lines
}

func describeFlag(line string) (name string, facts []string) {
	parts := flagLine.FindStringSubmatch(line)
	kind, value := "switch", ""
	if match := defaultValue.FindStringSubmatch(line); match != nil {
		value = match[1]
	}
	if parts[3] != "" || value != "" {
		kind = "default " + cmp.Or(value, "none")
	}
	facts = []string{kind}
	if parts[1] != "" {
		facts = append(facts, "also "+parts[1])
	}
	if match := variableName.FindStringSubmatch(line); match != nil {
		facts = append(facts, "also "+match[1])
	}
	return parts[2], facts
}

// valuesToTry returns the samples that the release accepted for a flag, or all when recording.
func valuesToTry(flag string, released []string) []string {
	if released == nil {
		return samples
	}
	for _, line := range released {
		if values, ok := strings.CutPrefix(line, flag+" values\t"); ok {
			return strings.Fields(values)
		}
	}
	return nil
}

// accepted returns the settings that a command can parse. It takes one run if that is all of them.
func accepted(s shell, command string, settings []string) []string {
	if len(settings) == 0 {
		return nil
	}
	if _, _, status := s.try(command + " --help " + strings.Join(settings, " ")); status == 0 {
		return settings
	}
	if len(settings) == 1 {
		return nil
	}
	half := len(settings) / 2
	return slices.Concat(accepted(s, command, settings[:half]), accepted(s, command, settings[half:]))
}
