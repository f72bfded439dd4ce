//! Recognises test files, and the tests, assertions and skips in them, line by line and without a parser.

use super::Pattern;
use super::changed_file::extension;
use crate::board::RepoPath;

static TEST_FOLDER: Pattern = Pattern::new(
    r"(?:^|/)(?:[Tt]ests?|__tests__|__snapshots__|__mocks__|testdata|e2e|cypress|[\w.]+Tests|androidTest)/",
);
/// `spec/` also holds documents and interfaces, so only code counts there.
static SPEC_FOLDER: Pattern = Pattern::new(r"(?:^|/)specs?/.*(?:\.rb|[Ss]pec\.\w+|[Hh]elper\.\w+)$");
static TEST_NAME: Pattern = Pattern::new(
    r"^(?:tests?|conftest)\.|^test[_-]|[._-](?:tests?|spec|cy)\.\w+$|[a-z0-9](?:Tests?|Spec)\.(?:java|kt|scala|groovy|cs|php|swift)$|\.(?:bats|feature)$",
);

static PYTHON: Pattern = Pattern::new(r"^(?:async\s+)?def\s+(test[^\s(]*)");
static GO: Pattern = Pattern::new(r"^func\s+(?:\([^)]*\)\s*)?((?:Test|Fuzz)\w*)\(");
static BY_TITLE: Pattern = Pattern::new(
    r#"(?x) (?:^|[\s{(;]|Deno\.|\bt\.) (?:[xf]?it|x?test|x?specify|x?scenario) (?:\.\w+(?:\([^()]*\))?)* (?:\s*\(\s*|\s+)
      (?: "((?:[^"\\]|\\.)*)" | '((?:[^'\\]|\\.)*)' | `([^`]*)` )
    | ^def\s+(test_\w+) | ^(?:async\s+)?function\s+(test\w+)"#,
);
static SHELL: Pattern =
    Pattern::new(r#"^@test\s+["'](.*)["']|^(?:function\s+)?(test\w+)\s*\(\)|^Scenario(?: Outline)?:\s*(.*)"#);
static BY_NAME: Pattern = Pattern::new(
    r"\b(?:void|function|func)\s+(test\w+)\s*\(|^(?:TEST|TEST_F|TEST_P|TEST_CASE|SCENARIO)\s*\((.*)\)",
);
static TEST_ATTRIBUTE: Pattern = Pattern::new(
    r"^(?:#\[(?:\w+::)*(?:test|rstest|test_case|Test)|@(?:\w+\.)*(?:Test|ParameterizedTest|RepeatedTest)|\[(?:Fact|Theory|Test|TestCase|TestMethod))\b",
);
static FUNCTION: Pattern = Pattern::new(r"\b(?:fn|void|fun|function|func|Task)\s+(\w+|`[^`]+`)\s*[(<]");

static DEFINITION: Pattern = Pattern::new(r"^(?:async\s+)?(?:def|class)\s");
static END_OF_BLOCK: Pattern = Pattern::new(r"^(?:end|\}\)?;?)$");

static ASSERTION: Pattern = Pattern::new(
    r"(?x) (?i:assert) | \b(?:expect|Expect|verify\w*|check\w+|refute\w*|fail|raises|warns)\s*[({] | \brefute\w*\s | \b(?:EXPECT|REQUIRE|CHECK)\w*\(
    | \.(?:should|must_|wont_)\w* | \bt\.(?:Error|Fatal|Fail|is|not|ok|equal|deepEqual|true|false|throws)\w*\( | \brequire\.[A-Z] | \bis_expected\b
    | \b(?:strictEqual|deepStrictEqual|deepEqual)\(",
);
static RUST_ASSERTION: Pattern = Pattern::new(r"assert|should_panic");
static SHELL_ASSERTION: Pattern = Pattern::new(
    r"assert|^(?:if\s+)?(?:!\s+)?(?:\[\[?|test|grep|diff|cmp)\s|\|\s*(?:grep|diff|cmp)\s|\|\|\s*(?:\{|exit\s+[1-9]|fail|die)|^Then\s",
);
static CANNOT_FAIL: Pattern = Pattern::new(
    r"(?i)^(?:\w+\.)?(?:assert(?:!|_?true|\.ok|that)?|expect)\s*\(?\s*(?:true|1)\s*(?:==\s*(?:true|1)\s*)?(?:[),;]|$)|\|\|\s*(?:true|:)\s*$|\bor true$|^(?:import|use|from)\s|\brequire\(",
);
static SKIP: Pattern = Pattern::new(
    r#"(?x) ^@(?:\w+\.)*(?:skip\w*|xfail|expectedFailure|Disabled\w*|Ignore)\b | \bpytest\.(?:skip|xfail)\( | \bskipTest\( | \bSkipTest\b
    | \b(?:it|test|this|t)\.(?:skip|todo|fixme|failing)\w*\s*[(.] | ^x(?:it|test|specify|scenario)\b | \bskip:\s*(?:true|['"]) | \{\s*todo:\s*true
    | ^\#\[(?:ignore|cfg_attr\(.*\bignore|cfg\((?:any\(\)|false)\)) | \b[tb]\.Skip\w*\( | ^\[Ignore\b | \bSkip\s*=\s*" | ^(?:skip|pending)(?:$|\s+['"]|\(|\s+(?:if|unless))
    | \bmarkTest(?:Skipped|Incomplete)\b | \bXCTSkip | \bGTEST_SKIP | \bDISABLED_ | ^@tag\s+:skip"#,
);
static SKIP_OF_MANY: Pattern = Pattern::new(
    r"\b(?:describe|context|suite)\.skip\b|^x(?:describe|context)\b|^pytestmark\s*=.*\b(?:skip|xfail)|^//\s*(?:go:build|\+build)\s+ignore|^__test__\s*=\s*False",
);
static FOCUS: Pattern =
    Pattern::new(r"\b(?:it|test|describe|context|suite)\.only\s*[(.]|^f(?:it|describe)\s*[('\x22]");
static EARLY_END: Pattern = Pattern::new(r"^(?:return;?|exit(?:\s+0)?|(?:sys|process)\.exit\(0?\);?)$");

#[derive(Clone, Copy, PartialEq, Eq)]
enum Syntax {
    Python,
    Go,
    JavaScript,
    /// Elixir names its tests as Ruby does.
    Ruby,
    Shell,
    Rust,
    /// Covers Java, C#, PHP, Swift, C++ and their like.
    Braces,
}

/// One test. A file's lines outside its tests count as a test without a name.
#[derive(Default)]
pub struct Test<'a> {
    pub name: &'a str,
    /// Holds its trimmed lines, without comments.
    pub lines: Vec<&'a str>,
    pub assertions: Vec<&'a str>,
    pub skips: usize,
}

pub fn is_test_file(path: &RepoPath) -> bool {
    TEST_FOLDER.is_in(path.as_str())
        || (Syntax::of(path).is_some() && SPEC_FOLDER.is_in(path.as_str()))
        || is_named_as_test(path)
}

pub fn is_named_as_test(path: &RepoPath) -> bool {
    Syntax::of(path).is_some() && TEST_NAME.is_in(path.file_name())
}

pub fn is_shell(path: &RepoPath) -> bool {
    Syntax::of(path) == Some(Syntax::Shell)
}

pub fn skips_many(line: &str) -> bool {
    SKIP_OF_MANY.is_in(line)
}

/// Tells whether the line has only some tests run, and so skips all the others.
pub fn is_focus(line: &str) -> bool {
    FOCUS.is_in(line)
}

/// Returns the tests of a test file, or those inside a Rust source file.
pub fn tests_in<'a>(path: &RepoPath, text: &'a str) -> Vec<Test<'a>> {
    let is_inline = !is_test_file(path);
    let holds_tests = |syntax: &Syntax| !is_inline || (*syntax == Syntax::Rust && text.contains("test"));
    let Some(syntax) = Syntax::of(path).filter(holds_tests) else { return Vec::new() };
    let (mut tests, mut attributes) = (vec![Test::default()], Vec::new());
    // This is the indentation of the test that has yet to end.
    let mut open: Option<usize> = None;
    for (indent, line) in syntax.code_lines(text) {
        let is_attribute =
            line.starts_with("#[") || (line.starts_with(['@', '[']) && syntax.has_attributes());
        let is_marked = attributes.iter().chain([&line]).any(|it| TEST_ATTRIBUTE.is_in(it));
        match syntax.test_name(line, is_marked) {
            Some(name) => {
                tests.push(Test { name, ..Test::default() });
                open = Some(indent);
            }
            // An attribute may go on over several lines.
            None if is_attribute || is_marked || has_open_bracket(&attributes) => {
                attributes.push(line);
                continue;
            }
            None => {
                _ = open.take_if(|open| syntax == Syntax::Python && indent <= *open && DEFINITION.is_in(line))
            }
        }
        let at = if open.is_some() { tests.len() - 1 } else { 0 };
        tests[at].lines.append(&mut attributes);
        tests[at].lines.push(line);
        open.take_if(|open| indent == *open && END_OF_BLOCK.is_in(line));
    }
    tests[0].lines.append(&mut attributes);
    tests.retain(|test| !(test.lines.is_empty() || is_inline && test.name.is_empty()));
    for test in &mut tests {
        test.assertions = test.lines.iter().copied().filter(|line| syntax.is_assertion(line)).collect();
        let first_assertion = test.lines.iter().position(|line| test.assertions.first() == Some(line));
        let before = &test.lines[..first_assertion.unwrap_or_default()];
        let is_conditional =
            before.iter().any(|line| line.starts_with("if") || line.contains("=>") && *line != before[0]);
        let ends_early = !is_conditional && before.iter().any(|line| EARLY_END.is_in(line));
        test.skips = test.lines.iter().filter(|line| SKIP.is_in(line)).count() + usize::from(ends_early);
    }
    tests
}

fn has_open_bracket(lines: &[&str]) -> bool {
    let count = |bracket| lines.iter().map(|line| line.matches(bracket).count()).sum::<usize>();
    (1..200).contains(&lines.len()) && count('(') > count(')')
}

impl Syntax {
    fn of(path: &RepoPath) -> Option<Self> {
        Some(match extension(path) {
            "py" => Self::Python,
            "go" => Self::Go,
            "js" | "jsx" | "mjs" | "cjs" | "ts" | "tsx" | "mts" | "cts" | "dart" => Self::JavaScript,
            "rb" | "exs" => Self::Ruby,
            "sh" | "bash" | "bats" | "feature" => Self::Shell,
            "rs" => Self::Rust,
            "java" | "kt" | "scala" | "groovy" | "cs" | "php" | "swift" | "c" | "cc" | "cpp" => Self::Braces,
            _ => return None,
        })
    }

    fn has_attributes(self) -> bool {
        matches!(self, Self::Python | Self::Ruby | Self::Braces)
    }

    /// Returns each line's indentation and its text. A test that is commented out is gone.
    fn code_lines(self, text: &str) -> impl Iterator<Item = (usize, &str)> {
        let (comment, block) = match self {
            Self::Python => ("#", ("\"\"\"", "\"\"\"")),
            Self::Ruby | Self::Shell => ("#", ("=begin", "=end")),
            _ => ("//", ("/*", "*/")),
        };
        let (mut is_in_block, mut is_in_string) = (false, false);
        text.lines().map(|line| (line.len() - line.trim_start().len(), line.trim())).filter(
            move |(_, line)| {
                if is_in_block {
                    is_in_block = !line.contains(block.1);
                    return false;
                }
                if let Some(rest) = line.strip_prefix(block.0).filter(|_| !is_in_string) {
                    is_in_block = !rest.contains(block.1);
                    return false;
                }
                // In Python the marks that open a block also close a string that began in the middle of a line.
                is_in_string ^= self == Self::Python && line.matches(block.0).count() % 2 == 1;
                !line.is_empty() && !line.starts_with(comment)
            },
        )
    }

    fn test_name(self, line: &str, is_marked: bool) -> Option<&str> {
        let pattern = match self {
            Self::Rust | Self::Braces if is_marked => &FUNCTION,
            Self::Rust => return None,
            Self::Python => &PYTHON,
            Self::Go => &GO,
            Self::JavaScript | Self::Ruby => &BY_TITLE,
            Self::Shell => &SHELL,
            Self::Braces => &BY_NAME,
        };
        pattern.groups(line).next().filter(|name| !name.is_empty())
    }

    fn is_assertion(self, line: &str) -> bool {
        let pattern = match self {
            Self::Shell => &SHELL_ASSERTION,
            Self::Rust => &RUST_ASSERTION,
            _ => &ASSERTION,
        };
        pattern.is_in(line) && !CANNOT_FAIL.is_in(line)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn damaged_text_causes_no_panic() {
        crate::fuzzing::fuzz(concat!(include_str!("test_code.rs"), include_str!("weakening.rs")), |text| {
            for file in ["a.test.js", "test_a.py", "a.rs", "a_test.go", "ATest.java", "a_spec.rb", "test.sh"]
            {
                tests_in(&file.into(), text);
            }
        });
    }
}
