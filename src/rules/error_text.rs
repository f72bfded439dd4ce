//! Compares what failed commands printed, leaving out what differs between any two runs.

use std::sync::LazyLock;

use regex::Regex;

use crate::pattern;
use crate::printable::one_line;

/// Matches a path, or a word with a digit in it, such as a time, a count or a hash.
static VARYING: LazyLock<Regex> = LazyLock::new(|| {
    pattern::regex(
        r"[\w.~@%+-]*(/[\w.~@%+-]+)+/?|[A-Za-z0-9_]*[0-9][A-Za-z0-9_]*([-.:,][A-Za-z0-9_]*[0-9][A-Za-z0-9_]*)*",
    )
});
static COMPLAINT: LazyLock<Regex> = LazyLock::new(|| {
    pattern::regex(r"(?i)fail|error|panic|exception|not ok|not found|cannot|no such|missing|[✗✕×]|失败|错误")
});
/// Matches a line in which a build tool only says that the command under it failed.
static RELAYED: LazyLock<Regex> = LazyLock::new(|| {
    pattern::regex(
        r"(?i)^\s*(g?make(\[.*\])?: |npm (err!|error) |ELIFECYCLE|error command failed|error: recipe )",
    )
});
static NO_TESTS: LazyLock<Regex> = LazyLock::new(|| {
    pattern::regex(
        r#"(?i)\bno (test|spec)s?( (file|suite)s?)? (yet|ran|(were |was )?(found|collected|specified|executed)|to run)|\bno tests\s*$|\bran 0 tests|collected 0 items|missing script:? "?test|no rule to make target .(test|check)|(file or directory not found|not importable|cannot open|can't open)[^\n]*\b(test|spec)s?/|\b(test|spec)s?/[^\n]*no such file|没有.{0,4}测试"#,
    )
});

/// Returns the lines without paths, numbers, times and each of `names`, such as a task's ID and its folder.
pub fn essence(text: &str, names: &[&str]) -> Vec<String> {
    let mut text = strip_ansi_escapes::strip_str(text);
    for name in names.iter().filter(|name| !name.is_empty()) {
        text = text.replace(name, "0");
    }
    let plain = |line| one_line(&VARYING.replace_all(line, "#"));
    text.lines().map(plain).filter(|line| line.contains(char::is_alphabetic)).collect()
}

/// Returns the line that best says what went wrong.
pub fn telling_line(text: &str) -> Option<&str> {
    let own = || text.lines().map(str::trim).filter(|line| !line.is_empty() && !RELAYED.is_match(line));
    let last = || text.lines().map(str::trim).rfind(|line| !line.is_empty());
    own().find(|line| COMPLAINT.is_match(line)).or_else(|| own().next_back()).or_else(last)
}

/// Tells whether a command failed for want of any test to run.
pub fn finds_no_tests(text: &str) -> bool {
    text.lines().any(|line| NO_TESTS.is_match(line))
}

/// Tells whether `now` has something to say, and none of the complaints of `before`. Both come from [`essence`].
pub fn is_another_failure(before: &[String], now: &[String]) -> bool {
    let own = || before.iter().filter(|line| !RELAYED.is_match(line));
    let mut complaints: Vec<&String> = own().filter(|line| COMPLAINT.is_match(line)).collect();
    if complaints.is_empty() {
        complaints.extend(own().next_back());
    }
    now.iter().any(|line| !RELAYED.is_match(line)) && !complaints.iter().any(|line| now.contains(line))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_names_numbers_and_times_make_no_difference_and_words_do() {
        let one = essence("12:00:07.5 /a b/T1/x.py:3: login is refused (T1, 0.2s)", &["/a b/T1"]);
        assert_eq!(
            one,
            essence("09:41:55.25 /a b/web/y.py:88: login is refused (web, 11s)", &["/a b/web", "web"])
        );
        assert_ne!(one, essence("12:00:07.5 /a b/T1/x.py:3: login is missing (T1, 0.2s)", &["/a b/T1"]));
        assert!(essence("\n 17 \n/tmp/x\n", &[]).is_empty());
    }

    #[test]
    fn a_failure_is_another_only_once_the_first_is_gone() {
        let lines = |text| essence(text, &[]);
        let before = lines("ok list\nFAIL shelf\nmake: *** [test] Error 1");
        assert!(!is_another_failure(&before, &lines("ok list\nok loan\nFAIL loan\nFAIL shelf")));
        assert!(is_another_failure(&before, &lines("ok list\nFAIL loan\nmake: *** [test] Error 1")));
        assert!(!is_another_failure(&lines(""), &lines("")));
        assert_eq!(telling_line("ok list\nFAIL shelf\nmake: *** [test] Error 1"), Some("FAIL shelf"));
    }

    #[test]
    fn test_runners_that_found_nothing_are_told_from_those_that_failed() {
        for text in [
            "no tests ran in 0.01s",
            "No tests found, exiting with code 1",
            "No test files found, exiting with code 1",
            "Error: no test specified",
            "Ran 0 tests in 0.000s",
            "sh: 0: cannot open tests/run.sh: No such file",
        ] {
            assert!(finds_no_tests(text), "{text}");
        }
        for text in ["?  shop/cmd [no test files]", "Ran 10 tests", "sh: 1: no-such-tester: not found"] {
            assert!(!finds_no_tests(text), "{text}");
        }
    }

    #[test]
    fn damaged_output_is_the_same_failure_as_itself() {
        crate::fuzzing::fuzz(include_str!("error_text.rs"), |text| {
            assert!(telling_line(text).is_none_or(|line| text.contains(line)));
            let lines = essence(text, &["T1", "中"]);
            assert!(!is_another_failure(&lines, &lines));
        });
    }
}
