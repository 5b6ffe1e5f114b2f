package sparqltest

import (
	"errors"
	"strings"
	"testing"

	"github.com/lodestone/lodestone/internal/testing/storetest"
	"github.com/lodestone/lodestone/sparql"
	"github.com/lodestone/lodestone/sparql/results"
)

const functionPrefixes = `PREFIX fn: <http://www.w3.org/2005/xpath-functions#> PREFIX math: <http://www.w3.org/2005/xpath-functions/math#>
	PREFIX afn: <http://jena.apache.org/ARQ/function#> `

func TestTimesDurationsAndExtensionFunctions(t *testing.T) {
	t.Parallel()
	f := fixture{T: t, dataset: storetest.New(t, 1).Now()}
	long := `"` + strings.Repeat("a", 1500) + `"`
	for _, c := range [][2]string{
		{`"2020-03-31T10:00:00Z"^^xsd:dateTime - "P1M"^^xsd:duration`, `"2020-02-29T10:00:00Z"^^xsd:dateTime`},
		{`"2020-01-01"^^xsd:date - "PT0.5S"^^xsd:dayTimeDuration`, `"2019-12-31"^^xsd:date`},
		{`"23:30:00"^^xsd:time + "PT1H"^^xsd:duration`, `"00:30:00"^^xsd:time`},
		{`"2020-03-01"^^xsd:date - "2020-02-01"^^xsd:date`, `"P29D"^^xsd:dayTimeDuration`},
		{`"2020-01-01T00:00:00.25Z"^^xsd:dateTime - "2020-01-01T00:00:00-01:00"^^xsd:dateTime`, `"-PT59M59.75S"^^xsd:dayTimeDuration`},
		{`NOW() - "P30D"^^xsd:duration < NOW()`, "true"},
		{`"P1Y"^^xsd:yearMonthDuration + "P3M"^^xsd:yearMonthDuration`, `"P1Y3M"^^xsd:yearMonthDuration`},
		{`"P1M"^^xsd:duration - "P1D"^^xsd:duration`, ""},
		{`"PT1H"^^xsd:dayTimeDuration * 1.5`, `"PT1H30M"^^xsd:dayTimeDuration`},
		{`"P1D"^^xsd:duration / "PT1H"^^xsd:duration`, "24.0"},
		{`"PT36H"^^xsd:duration = "P1DT12H"^^xsd:dayTimeDuration`, "true"},
		{`"P1M"^^xsd:duration > "P27D"^^xsd:duration`, "true"},
		{`"P1M"^^xsd:duration > "P30D"^^xsd:duration`, ""},
		{`"P1M"^^xsd:duration = "P30D"^^xsd:duration`, "false"},
		{`xsd:duration("PT")`, ""},
		{`"1999"^^xsd:gYear < "2001"^^xsd:gYear`, "true"},
		{`YEAR("-0044"^^xsd:gYear) + MONTH("--02-29"^^xsd:gMonthDay) + HOURS("13:00:00+02:00"^^xsd:time)`, "-29"},
		{`MONTH("1999"^^xsd:gYear)`, ""},
		{`xsd:gYearMonth("2020-05-17T10:00:00Z"^^xsd:dateTime)`, `"2020-05Z"^^xsd:gYearMonth`},
		{`ADJUST("2002-03-07T10:00:00-07:00"^^xsd:dateTime, "PT10H"^^xsd:dayTimeDuration)`, `"2002-03-08T03:00:00+10:00"^^xsd:dateTime`},
		{`ADJUST("2002-03-07-07:00"^^xsd:date, "-PT10H"^^xsd:dayTimeDuration)`, `"2002-03-06-10:00"^^xsd:date`},
		{`ADJUST("10:00:00"^^xsd:time, "-PT10H"^^xsd:dayTimeDuration)`, `"10:00:00-10:00"^^xsd:time`},
		{`"-13798000000-01-01T00:00:00Z"^^xsd:dateTime < "-4540000000-01-01T00:00:00Z"^^xsd:dateTime`, "true"},
		{`YEAR("-5000000000000001-01-01T00:00:00Z"^^xsd:dateTime)`, "-5000000000000001"},
		{`"100000000000000-01-01"^^xsd:date > "2020-01-01"^^xsd:date`, "true"},
		{`xsd:string("2020-12-31T24:00:00"^^xsd:dateTime)`, `"2021-01-01T00:00:00"`},
		{`xsd:string("1e-6"^^xsd:float)`, `"0.000001"`},
		{`xsd:string("1e-7"^^xsd:float)`, `"1.0E-7"`},
		{`"a"@en < "b"@EN`, "true"},
		{`"a"@en < "b"@de`, ""},
		{`REGEX(` + long + `, "^a{1500}$") && REGEX(` + long + `, "^[ab]{1001,}$") && REGEX(` + long + `, "^\\p{L}{2,3000}$")`, "true"},
		{`REGEX(` + long + `, "a{1501}") || REGEX(` + long + `, "^.{1,1499}$")`, "false"},
		{`REGEX("a 1", "^\\i\\C\\I$") && REGEX("aa", "^a{02}$")`, "true"},
		{`REGEX("The QUICK fox", "quick", "i") && REGEX("\u212Aelvin", "^kel", "i") && REGEX("xAby", "ab.$", "i")`, "true"},
		{`REGEX("a quick", "^quick", "i") || REGEX("a@", "a` + "`" + `", "i") || REGEX("abc", "ab$")`, "false"},
		{`fn:concat(fn:upper-case("a"), 1, fn:normalize-space(" b  c "))`, `"A1b c"`},
		{`fn:round(1.255, 2) + fn:round-half-to-even(2.5) + fn:round(1250, -2)`, "1303.26"},
		{`fn:days-from-duration("PT49H"^^xsd:duration) + fn:year-from-date("2000-01-01"^^xsd:date)`, "2002"},
		{`math:pow(2, 10) + math:sqrt(4)`, `"1.026E3"^^xsd:double`},
		{`afn:localname(xsd:integer)`, `"integer"`},
	} {
		f.expect(functionPrefixes+`SELECT (`+c[0]+` AS ?v) {}`, c[1])
	}
	for _, faulty := range []string{`:nothing(1)`, `math:pow(1)`, `REGEX("a", "(ab){1001}")`, `REGEX("a", "(a{100}){100}")`, `REGEX("a", "a(?=b)")`} {
		if _, err := f.write(functionPrefixes+`ASK { FILTER(`+faulty+`) }`, results.JSON); !errors.Is(err, sparql.ErrBadQuery) {
			t.Errorf("%s: %v", faulty, err)
		}
	}
}

func TestLateralAndTheUnionGraph(t *testing.T) {
	t.Parallel()
	withData(t, `:g { :a a :T ; :v 1, 2 . :b a :T ; :v 3 } :h { :c a :T . :a :v 2 }`, func(f fixture) {
		f.expect(`SELECT ?s ?v { ?s a :T LATERAL { SELECT ?s ?v { ?s :v ?v } ORDER BY DESC(?v) LIMIT 1 } } ORDER BY ?s`, "<x:a> 2", "<x:b> 3")
		f.expect(`SELECT ?s ?v { ?s a :T LATERAL { SELECT ?v { ?s :v ?v } ORDER BY ?v LIMIT 1 } } ORDER BY ?s`, "<x:a> 1", "<x:b> 1", "<x:c> 1")
		f.expect(`SELECT ?w { :a :v ?v LATERAL { BIND(?v * 2 AS ?w) } } ORDER BY ?w`, "2", "4")
		f.expect(`SELECT (COUNT(*) AS ?n) { GRAPH <urn:x-arq:UnionGraph> { ?s a :T ; :v ?v } }`, "3")
		f.expect(`SELECT (COUNT(*) AS ?n) FROM <urn:x-arq:UnionGraph> { ?s :v ?v }`, "3")
		f.expect(`SELECT ?v FROM NAMED :h { GRAPH <urn:x-arq:UnionGraph> { ?s :v ?v } }`, "2")
	})
}

func TestHintsSayWhyAnAnswerIsEmpty(t *testing.T) {
	t.Parallel()
	withData(t, `@prefix s: <https://schema.org/> . :a a s:NewsArticle ; s:datePublished "2020-01-01"^^xsd:date ; s:name "Ada"@en ; s:price "12" .
		:b s:datePublished "2021-01-01"^^xsd:date .`, func(f fixture) {
		for pattern, want := range map[string]string{
			`?s schema:name ?n`:                                 "The data has no predicate <http://schema.org/name>, but it has <https://schema.org/name>.",
			`?s s:datepublished ?n`:                             "but it has <https://schema.org/datePublished>.",
			`?s a schema:newsarticle`:                           "but it has <https://schema.org/NewsArticle>.",
			`?s s:name "ada"`:                                   `but it has "Ada"@en.`,
			`?s s:datePublished ?d FILTER(?d < NOW())`:          "dropped 2 rows for a type error: ?d is an xsd:date, and",
			`?s s:datePublished ?d FILTER(NOW() > ?d)`:          "Write xsd:dateTime(?d) in place of ?d.",
			`?s s:price ?p FILTER(?p > 5)`:                      "FILTER(?p > 5) dropped 1 row for a type error: ?p is a string, and 5 is an xsd:integer. Write xsd:decimal(STR(?p))",
			`?s s:price ?p FILTER(CONTAINS(?s, "a"))`:           "Write STR(?s)",
			`?s s:price ?p FILTER(?q = "12")`:                   "?q is unbound",
			`?s s:price ?p FILTER(?p = "13")`:                   "",
			`?s s:price ?p OPTIONAL { ?s schema:name ?unused }`: "",
		} {
			for _, columns := range []string{"*", "(COUNT(*) AS ?count)"} {
				result := f.run(`PREFIX s: <https://schema.org/> SELECT ` + columns + ` { ` + pattern + ` }`)
				must(Lines(result))(f)
				if got := strings.Join(result.Hints(), "\n"); !strings.Contains(got, want) || want == "" && got != "" {
					f.Errorf("%s\n got %q\nwant %q", pattern, got, want)
				}
			}
		}
	})
}
