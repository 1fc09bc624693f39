package junit_test

import (
	"errors"
	"io"
	"runtime"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"gitlab.com/artifact-proxy/artifact-proxy/internal/junit"
)

type failures = []junit.Failure

func read(r io.Reader) (got failures, err error) {
	err = junit.Read(r, func(f junit.Failure) { got = append(got, f) })
	return got, err
}

func suite(cases string) string { return "<testsuite>" + cases + "</testsuite>" }

const failing = `<testcase name="ü"><failure>no</failure></testcase>`

func utf16(text string) string {
	encoded, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	return encoded
}

var one = failures{{Name: "ü", Message: "no"}}

// The first five have the shape of each tool's real output.
var reports = map[string]struct {
	xml  string
	want failures
	err  error
}{
	"pytest": {xml: `<?xml version="1.0" encoding="utf-8"?><testsuites><testsuite name="pytest"><testcase classname="" name="test_imp"><error message="collection failure">E   No module</error></testcase>` +
		`<testcase classname="t" name="a"><failure message="assert 1 == 2&#10;  more">&gt;  f()` + "\n" + `E  assert 1 == 2</failure><system-out>noise</system-out></testcase>` +
		`<testcase classname="t" name="x"><skipped type="pytest.xfail" message="" /></testcase></testsuite></testsuites>`,
		want: failures{{Name: "test_imp", Message: "collection failure\nE   No module"}, {Name: "a", Classname: "t", Message: ">  f()\nE  assert 1 == 2"}}},
	"jest": {xml: suite("<testcase classname='cart' name='a > b' file=\"a.test.js\">\n  <failure>Error: &quot;a&quot;</failure>\n</testcase>"),
		want: failures{{Name: "a > b", Classname: "cart", File: "a.test.js", Message: `Error: "a"`}}},
	"Playwright": {xml: suite(`<testcase name="pays"><system-out><![CDATA[ [[ATTACHMENT|../r/a&b.png]] [[ATTACHMENT|../r/trace.zip]]` + "\n" + `]]></system-out>` +
		`<failure message="failed"><![CDATA[ failed on <h1>&amp;</h1> ]]></failure></testcase><testcase name="ok"><system-out>[[ATTACHMENT|ok.png]]</system-out></testcase>`),
		want: failures{{Name: "pays", Message: "failed on <h1>&amp;</h1>", Attachments: []string{"../r/a&b.png", "../r/trace.zip"}}}},
	"Surefire": {xml: suite(`<properties><property name="a" value="b"/></properties><testcase name="ok"/><testcase name="flaky"><flakyFailure><stackTrace>x</stackTrace></flakyFailure></testcase>` +
		`<testcase name="boom"><error type="java.lang.Error"/><rerunError message="again"><stackTrace>again</stackTrace></rerunError></testcase>`),
		want: failures{{Name: "boom", Message: "java.lang.Error"}}},
	"gotestsum": {xml: suite(`<testcase classname="shop" name="TestA/b"><failure message="Failed" type="">a_test.go:4: got 1&#xA;&#x9;want 2</failure></testcase>`),
		want: failures{{Name: "TestA/b", Classname: "shop", Message: "Failed\na_test.go:4: got 1\n\twant 2"}}},

	"the suite's file":   {xml: `<testsuite file="a.rb">` + failing + `</testsuite>`, want: failures{{Name: "ü", File: "a.rb", Message: "no"}}},
	"two reports":        {xml: suite(failing) + `<?xml version="1.0"?>` + suite(failing), want: failures{one[0], one[0]}},
	"comments":           {xml: `<!DOCTYPE x><!-- <a> -->` + suite(`<!-- `+failing+` -->`+failing), want: one},
	"UTF-16":             {xml: utf16(`<?xml version="1.0" encoding="UTF-16"?>` + suite(failing)), want: one},
	"Latin-1":            {xml: `<?xml version="1.0" encoding="ISO-8859-1"?>` + suite(strings.ReplaceAll(failing, "ü", "\xfc")), want: one},
	"control characters": {xml: suite("<testcase><failure>\x1b[31m\xff & co</failure></testcase>"), want: failures{{Message: "\x1b[31m\uFFFD & co"}}},
	"a declared entity":  {xml: `<!DOCTYPE t [<!ENTITY e "boom">]>` + suite(`<testcase><failure>&e;</failure></testcase>`), want: failures{{Message: "&e;"}}},
	"cut short":          {xml: `<testsuite><testcase name="ü"><failure>no`, want: one, err: junit.ErrCutShort},
	"another report":     {xml: `<checkstyle><error message="x"/></checkstyle>`, err: junit.ErrNotReport},
	"empty":              {err: junit.ErrNotReport},
}

func TestRead(t *testing.T) {
	for name, tt := range reports {
		for _, r := range []io.Reader{strings.NewReader(tt.xml), iotest.OneByteReader(strings.NewReader(tt.xml))} {
			got, err := read(r)
			if diff := cmp.Diff(tt.want, got); diff != "" || !errors.Is(err, tt.err) {
				t.Errorf("%s: error %v (-want +got)\n%s", name, err, diff)
			}
		}
	}
}

func TestHugeTextIsNotHeld(t *testing.T) {
	filler := strings.Repeat("some output\n", 1<<20)
	report := suite(`<testcase name="a"><failure message="first` + "\n" + filler + `">first` + filler + `last</failure><system-out>` + filler + `[[ATTACHMENT|a.png]]</system-out></testcase>`)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	got, err := read(strings.NewReader(report))
	runtime.ReadMemStats(&after)
	if err != nil || len(got) != 1 {
		t.Fatal(len(got), err)
	}
	if m := got[0].Message; !strings.HasPrefix(m, "firstsome") || !strings.HasSuffix(m, "last") || !strings.Contains(m, "…") || len(got[0].Attachments) != 1 {
		t.Errorf("got %.100q with %q", m, got[0].Attachments)
	}
	if taken := after.TotalAlloc - before.TotalAlloc; taken > junit.Memory {
		t.Errorf("allocated %d bytes", taken)
	}
}

func TestBrokenStreamIsAnError(t *testing.T) {
	got, err := read(io.MultiReader(strings.NewReader("<testsuite>"+failing), iotest.ErrReader(io.ErrClosedPipe)))
	if len(got) != 1 || !errors.Is(err, io.ErrClosedPipe) {
		t.Error(got, err)
	}
}

func FuzzRead(f *testing.F) {
	for _, tt := range reports {
		f.Add(tt.xml)
	}
	f.Fuzz(func(t *testing.T, xml string) {
		got, _ := read(strings.NewReader(xml))
		for _, f := range got {
			if !utf8.ValidString(f.Name+f.Message+strings.Join(f.Attachments, "")) || len(f.Attachments) > junit.MaxAttachments {
				t.Errorf("got %q", f)
			}
		}
	})
}
