//! Finds the paths and hosts in the error messages of shells, git and the usual languages.

use std::sync::LazyLock;

use regex::Regex;

use crate::pattern;

/// No error message is longer, and a longer line is likely to be minified code.
const LONGEST_LINE: usize = 2000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Failure {
    ReadOnly,
    Denied,
    /// A mounted file can be neither replaced nor removed.
    Busy,
    Missing,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PathError {
    pub failure: Failure,
    /// These are the ways to read the message's path, the likeliest first.
    pub paths: Vec<String>,
    /// Set if the message says that something was to be written.
    pub is_write: bool,
}

static FAILURES: LazyLock<[(Failure, Regex); 4]> = LazyLock::new(|| {
    [
        (Failure::ReadOnly, "read-?only file ?system|EROFS|只读文件系统|唯讀檔案系統|failed to write file"),
        (Failure::Denied, "permission denied|EACCES|AccessDeniedException|权限不够|权限不足|拒绝访问"),
        (Failure::Busy, "resource busy|EBUSY|设备或资源忙"),
        (
            Failure::Missing,
            "no such file|ENOENT|directory nonexistent|not found|does(?: not|n't) exist|NoSuchFileException|\
             cannot find module|没有那个文件或目录|没有这样的文件或目录|不存在",
        ),
    ]
    .map(|(failure, words)| (failure, pattern::regex(&format!("(?i){words}"))))
});
static WRITING: LazyLock<Regex> = LazyLock::new(|| {
    pattern::regex(
        r"(?i)(?:^|\s)(?:creat|writ|touch|mkdir|unlink|renam|remov|move)|创建|写入|删除|无法 ?touch",
    )
});
static QUOTED: LazyLock<Regex> = LazyLock::new(|| {
    pattern::regex(
        r#"(?:^|[^[:alnum:]])(?:'([^']+)'|"([^"]+)"|`([^`']+)[`']|‘([^’]+)’)|“([^”]+)”|「([^」]+)」"#,
    )
});
static SEPARATOR: LazyLock<Regex> = LazyLock::new(|| pattern::regex(r": |：| \(| -> | at "));
static CHANGE_OF_FOLDER: LazyLock<Regex> =
    LazyLock::new(|| pattern::regex(r#"(?:^|[\s;&('"])cd +(?:'([^']+)'|"([^"]+)"|([^\s;&|)]+))"#));
static PROXY_REFUSAL: LazyLock<Regex> =
    LazyLock::new(|| pattern::regex(r"(?i)403|forbidden|tunnel|proxy|代理"));
static UNRESOLVED: LazyLock<Regex> = LazyLock::new(|| {
    pattern::regex(
        r"(?i)resolve host|ENOTFOUND|EAI_AGAIN|name resolution|dns error|tcp: lookup|UnknownHost|无法解析",
    )
});
static HOST: LazyLock<Regex> = LazyLock::new(|| {
    pattern::regex(
        r"(?:host: |host='|ENOTFOUND |EAI_AGAIN |lookup |UnknownHostException: |https?://)([[:alnum:].-]+)",
    )
});

/// Reads a line as an error about a path. `earlier` is what came before it, the latest first: some programs
/// name the path there.
pub fn path_error<'a>(line: &str, earlier: impl Iterator<Item = &'a str>) -> Option<PathError> {
    if line.len() > LONGEST_LINE {
        return None;
    }
    let (failure, words) =
        FAILURES.iter().find_map(|(failure, words)| Some((*failure, words.find(line)?)))?;
    let (before, after) = (&line[..words.start()], &line[words.end()..]);
    let after = after.split(" (os error").next().unwrap_or(after);
    let mut paths = quoted(line);
    paths.retain(|text| !text.contains(words.as_str()));
    // A copy or a move fails to write its last path, and to find its first.
    if failure != Failure::Missing {
        paths.reverse();
    }
    let mut leading: Vec<&str> = SEPARATOR.split(before).collect();
    let same_part = leading.pop().unwrap_or_default();
    if !paths.iter().any(|path| path.contains(['/', '.'])) {
        // A message starts with its program or script, so only a part next to the failure can be the path.
        let next = SEPARATOR.split(after).enumerate().filter(|(nth, part)| *nth == 1 || part.contains(" /"));
        paths.extend(next.take(2).flat_map(|(_, part)| unquoted(part)));
        let previous = Some(same_part).filter(|part| part.contains('/')).or(leading.last().copied());
        paths.extend(previous.into_iter().flat_map(unquoted));
    }
    let mut is_write = WRITING.is_match(line);
    if (leading.is_empty() && !line.contains('/')) || paths.is_empty() {
        let named = |line: &'a str| {
            let whole = Some(line.to_owned()).filter(|line| !line.contains(' ') || line.starts_with('/'));
            let paths: Vec<String> = quoted(line).into_iter().chain(whole).collect();
            (!paths.is_empty()).then_some((line, paths))
        };
        if let Some((line, named)) = earlier.filter(|line| line.len() <= LONGEST_LINE).find_map(named) {
            is_write |= WRITING.is_match(line);
            paths.extend(named);
        }
    }
    paths.retain(|path| !path.is_empty() && !path.contains(char::is_control));
    paths.dedup();
    (!paths.is_empty()).then_some(PathError { failure, paths, is_write })
}

fn quoted(line: &str) -> Vec<String> {
    QUOTED.captures_iter(line).filter_map(|found| first_group(&found)).collect()
}

fn first_group(found: &regex::Captures) -> Option<String> {
    found.iter().skip(1).flatten().next().map(|text| text.as_str().to_owned())
}

/// A path may have spaces in it, and words on either side.
fn unquoted(part: &str) -> Vec<String> {
    let part = part.trim().trim_end_matches(['.', ',', ')']);
    let Some(slash) = part.find('/') else {
        return part.rsplit(' ').take(1).map(str::to_owned).collect();
    };
    let rest = &part[part[..slash].rfind(' ').map_or(0, |space| space + 1)..];
    if rest.starts_with(['\'', '"', '`', '‘', '“']) {
        return Vec::new();
    }
    let starts_another = |word: &&str| word.starts_with('/');
    match rest.split(' ').skip(1).filter(starts_another).last() {
        Some(last) => vec![last.to_owned()],
        None => vec![rest.to_owned(), rest.split(' ').next().unwrap_or(rest).to_owned()],
    }
}

/// Returns the folder that a shell command last changes to.
pub fn folder_of(command: &str) -> Option<String> {
    first_group(&CHANGE_OF_FOLDER.captures_iter(command).last()?)
}

pub fn may_be_proxy_refusal(line: &str) -> bool {
    PROXY_REFUSAL.is_match(line)
}

/// Returns the host that a line says could not be looked up.
pub fn unresolved_host(line: &str) -> Option<String> {
    let found = UNRESOLVED.is_match(line).then(|| HOST.captures_iter(line).last()).flatten()?;
    Some(first_group(&found)?.trim_end_matches('.').to_ascii_lowercase())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Option<PathError> {
        let mut lines = text.lines().rev();
        path_error(lines.next()?, lines)
    }

    #[test]
    fn the_likeliest_path_is_the_one_that_failed() {
        for (failure, message) in [
            (Failure::ReadOnly, "tools/run.sh: 3: cannot create api/a b.js: Read-only file system"),
            (Failure::ReadOnly, "tools/run.sh: line 3: api/a b.js: Read-only file system"),
            (Failure::ReadOnly, "zsh:1: read-only file system: api/a b.js"),
            (Failure::ReadOnly, "mv: can't move 'web/x' to 'api/a b.js': Read-only file system"),
            (Failure::ReadOnly, "Error: EROFS: read-only file system, open 'api/a b.js'"),
            (Failure::ReadOnly, "OSError: [Errno 30] Read-only file system: 'api/a b.js'"),
            (
                Failure::ReadOnly,
                "failed to write `api/a b.js`\nCaused by:\nRead-only file system (os error 30)",
            ),
            (Failure::ReadOnly, "main.go:12: open api/a b.js: read-only file system"),
            (Failure::ReadOnly, "java.io.FileNotFoundException: api/a b.js (Read-only file system)"),
            (Failure::ReadOnly, "error: unable to create file api/a b.js: Read-only file system"),
            (Failure::ReadOnly, "touch: 无法创建“api/a b.js”: 只读文件系统"),
            (Failure::ReadOnly, "bash: 第 1 行：api/a b.js: 只读文件系统"),
            (Failure::Denied, "java.nio.file.AccessDeniedException: api/a b.js"),
            (Failure::Busy, "error: unable to unlink old 'api/a b.js': Device or resource busy"),
            (Failure::Missing, "cat: api/a b.js: 没有那个文件或目录"),
            (Failure::Missing, "cp: cannot stat ‘api/a b.js’: No such file or directory"),
            (Failure::Missing, "Executable doesn't exist at api/a b.js"),
        ] {
            let error = read(message).unwrap();
            assert_eq!((error.failure, error.paths[0].as_str()), (failure, "api/a b.js"), "{message}");
            assert!(!error.paths.iter().any(|path| path.contains("run.sh") || path.contains("main.go")));
        }
    }

    #[test]
    fn a_tool_result_without_a_path_is_about_the_path_of_its_call() {
        assert_eq!(read("/home/me/a.csv\nFile does not exist.").unwrap().paths, ["/home/me/a.csv"]);
    }

    #[test]
    fn other_lines_name_no_path() {
        assert_eq!(read("wrote api/a.js"), None);
        assert_eq!(read("panicked at src/main.rs:2:5:\nRead-only file system"), None);
    }

    #[test]
    fn a_host_is_read_from_a_failed_lookup_only() {
        for message in [
            "curl: (6) Could not resolve host: Packages.test",
            "request to https://packages.test/a failed, reason: getaddrinfo EAI_AGAIN packages.test",
            "HTTPSConnectionPool(host='packages.test', port=443): Temporary failure in name resolution",
        ] {
            assert_eq!(unresolved_host(message).as_deref(), Some("packages.test"), "{message}");
        }
        assert_eq!(unresolved_host("see https://packages.test/help"), None);
    }

    #[test]
    fn damaged_text_causes_no_panic() {
        crate::fuzzing::fuzz(include_str!("messages.rs"), |text| {
            path_error(text, text.lines());
            folder_of(text);
            may_be_proxy_refusal(text);
            unresolved_host(text);
        });
    }
}
