package summary

import (
	"context"
	"maps"
	"slices"
	"sort"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/zeebo/xxh3"
	"golang.org/x/text/unicode/norm"

	"github.com/lodestone/lodestone/internal/service/query"
	"github.com/lodestone/lodestone/rdf"
	"github.com/lodestone/lodestone/rdfstore"
)

// LabelPredicates are the predicates that name things, the best first.
var LabelPredicates = []string{
	"http://www.w3.org/2004/02/skos/core#prefLabel",
	"http://www.w3.org/2000/01/rdf-schema#label",
	"http://schema.org/name",
	"https://schema.org/name",
	"http://purl.org/dc/terms/title",
	"http://purl.org/dc/elements/1.1/title",
	"http://xmlns.com/foaf/0.1/name",
	"http://schema.org/headline",
	"https://schema.org/headline",
	"http://www.w3.org/2004/02/skos/core#altLabel",
}

const (
	labelBudget = 256 << 20
	// What a label, a word of one and a new word take beyond their text, in bytes.
	labelCost, postingCost, wordCost = 96, 6, 96
	// maxName is the length in bytes of the longest label or IRI that is kept.
	maxName = 1000
	// maxCandidates is how many labels one search looks at.
	maxCandidates = 10_000
)

// Labels finds resources by the words of their labels.
type Labels struct {
	// Partial is set if labels were left out for want of memory.
	Partial bool

	labels   []Label // the shortest first
	words    []string
	postings [][]int32 // for each word, the labels that have it
}

// A Label is one name of a resource.
type Label struct {
	subject string // the bytes of a term
	Text    string
	folded  string
}

// Subject returns what the label names.
func (l Label) Subject() rdf.Term { return rdf.Term(l.subject) }

// Len returns the number of labels.
func (x *Labels) Len() int64 { return int64(len(x.labels)) }

// fold returns a text's words in lower case and without accents, each after a
// space. In scripts that are written without spaces, each character is a word.
func fold(text string) string {
	var b strings.Builder
	b.Grow(len(text) + 1)
	inWord := false
	for _, c := range norm.NFKD.String(text) {
		switch wide := c >= utf8.RuneSelf; {
		case wide && unicode.Is(unicode.Mn, c):
		case !unicode.IsLetter(c) && !unicode.IsNumber(c) && !unicode.IsMark(c):
			inWord = false
		default:
			alone := wide && unicode.In(c, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai)
			if !inWord || alone {
				b.WriteByte(' ')
			}
			b.WriteRune(unicode.ToLower(unicode.ToUpper(c)))
			inWord = !alone
		}
	}
	return b.String()
}

func indexLabels(ctx context.Context, snapshot *rdfstore.Snapshot, budget int) (*Labels, error) {
	x := new(Labels)
	seen, counts := make(map[uint64]struct{}), make(map[string]int32)
	add := func(row []rdf.Term) bool {
		subject, text := row[0], row[1].Value()
		key := xxh3.HashSeed(text, xxh3.Hash(subject))
		if _, again := seen[key]; again || row[1].Kind() != rdf.KindLiteral || len(text) > maxName {
			return true
		}
		x.Partial = budget <= 0
		if x.Partial {
			return false
		}
		label := Label{string(subject), string(text), fold(string(text))}
		seen[key], x.labels = struct{}{}, append(x.labels, label)
		budget -= labelCost + len(subject) + len(text) + len(label.folded)
		for word := range strings.FieldsSeq(label.folded) {
			budget -= postingCost
			if counts[word] == 0 {
				budget -= wordCost
			}
			counts[word]++
		}
		return true
	}
	for _, predicate := range LabelPredicates {
		if err := query.Select(ctx, snapshot, "SELECT ?s ?label { ?s <"+predicate+"> ?label }", QueryMemory, add); err != nil {
			return nil, err
		}
	}

	slices.SortFunc(x.labels, func(a, b Label) int { return len(a.folded) - len(b.folded) })
	x.words = slices.Sorted(maps.Keys(counts))
	x.postings = make([][]int32, len(x.words))
	places := counts // the map is reused: each word's count is replaced by its index
	for i, word := range x.words {
		x.postings[i], places[word] = make([]int32, 0, counts[word]), int32(i)
	}
	for i, label := range x.labels {
		for word := range strings.FieldsSeq(label.folded) {
			x.postings[places[word]] = append(x.postings[places[word]], int32(i))
		}
	}
	return x, nil
}

// Search returns up to n resources with a label in which each word of a text
// begins a word, the closest first. More is set if there may be others.
func (x *Labels) Search(text string, n int) (found []Label, more bool) {
	phrase := fold(text)
	var starts []string
	for word := range strings.FieldsSeq(phrase) {
		starts = append(starts, " "+word)
	}
	var ranks [3][]int32 // labels that start with the phrase, that hold it, and the rest
	candidates, more := x.candidates(starts)
	for _, i := range candidates {
		folded := x.labels[i].folded
		if at := strings.Index(folded, phrase); at >= 0 {
			ranks[min(at, 1)] = append(ranks[min(at, 1)], i)
		} else if !slices.ContainsFunc(starts, func(start string) bool { return !strings.Contains(folded, start) }) {
			ranks[2] = append(ranks[2], i)
		}
	}
	listed := make(map[string]bool)
	for _, rank := range ranks {
		slices.Sort(rank)
		for _, i := range rank {
			if label := x.labels[i]; !listed[label.subject] {
				if len(found) == n {
					return found, true
				}
				found, listed[label.subject] = append(found, label), true
			}
		}
	}
	return found, more
}

// candidates returns the labels of whichever beginning of a word has the fewest.
func (x *Labels) candidates(starts []string) (labels []int32, cut bool) {
	var best [][]int32
	fewest := -1
	for _, start := range starts {
		first, _ := slices.BinarySearch(x.words, start[1:])
		count := sort.Search(len(x.words)-first, func(i int) bool { return !strings.HasPrefix(x.words[first+i], start[1:]) })
		lists, total := x.postings[first:first+count], 0
		for _, list := range lists[:min(count, maxCandidates+1)] {
			total += len(list)
		}
		if fewest < 0 || total < fewest {
			best, fewest = lists, total
		}
	}
	for _, list := range best {
		labels = append(labels, list[:min(len(list), maxCandidates-len(labels))]...)
		if len(labels) == maxCandidates {
			break
		}
	}
	return labels, fewest > len(labels)
}
