//! Tells which programs a command line is sure to start, without running it.

/// The shell has these commands itself, and they do not change where later programs are found.
const BUILT_IN: &str =
    ": [ echo exit false printf pwd set test trap true ulimit umask unset wait command type read";
/// After one of these words, only running the line would tell what it starts.
const BEYOND_READING: &str = ". source cd export eval alias if for while until case function ! [[ time";

/// `argv` is a program with its arguments, or `sh -c` with a line.
pub fn programs_of(argv: &[impl AsRef<str>]) -> Vec<String> {
    let argv: Vec<&str> = argv.iter().map(AsRef::as_ref).collect();
    let ["sh", "-c", line] = argv[..] else {
        return argv.iter().take(1).map(|&name| name.to_owned()).collect();
    };
    let is_among = |list: &str, word: &str| list.split(' ').any(|known| known == word);
    let mut programs = Vec::new();
    for command in simple_commands(line) {
        let mut words = shlex::Shlex::new(command);
        let is_program = |word: &String| word.starts_with("PATH=") || !(word.contains('=') || word == "exec");
        let Some(word) = words.find(is_program) else { continue };
        if is_among(BEYOND_READING, &word) || word.contains(['=', '$', '~', '*', '<', '>']) {
            break;
        }
        if !is_among(BUILT_IN, &word) && !programs.contains(&word) {
            programs.push(word);
        }
    }
    programs
}

/// Splits the line at `;`, `&&`, `|` and the like, up to the first construct that is more than a sequence.
fn simple_commands(line: &str) -> Vec<&str> {
    let (bytes, mut commands, mut start, mut at, mut quote) = (line.as_bytes(), Vec::new(), 0, 0, None);
    while let Some(&byte) = bytes.get(at) {
        let (before, after) = (bytes[..at].last().copied(), bytes.get(at + 1).copied());
        match (quote, byte) {
            (None | Some(b'"'), b'\\') => at += 1,
            (Some(open), _) if open == byte => quote = None,
            (Some(_), _) => {}
            (None, b'"' | b'\'') => quote = Some(byte),
            // The command before `||` is allowed to fail, and the one before `(` may be a function's name.
            (None, b'|') if after == Some(b'|') => return commands,
            (None, b'(') if before != Some(b'$') => return commands,
            (None, b'(' | b'`' | b'{' | b'#') => break,
            (None, b'<') if after == Some(b'<') => break,
            (None, b'&') if matches!(before, Some(b'>' | b'<')) => {}
            (None, b';' | b'&' | b'|' | b'\n') => {
                commands.push(&line[start..at]);
                start = at + 1;
            }
            (None, _) => {}
        }
        at += 1;
    }
    commands.push(&line[start..at.min(line.len())]);
    commands
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_programs_that_are_sure_to_start_are_named() {
        for (line, programs) in [
            ("CI=1 npm ci 2>&1 && npm test | tee log; echo 'a; b'", "npm tee"),
            ("uv sync && . .venv/bin/activate && pytest", "uv"),
            ("make\nPATH=bin:$PATH lint", "make"),
            ("make && ruff --version || pip install ruff", "make"),
            ("go test $(go list ./...) && lint", "go"),
            ("lint() { x; }; lint", ""),
            ("$PYTHON -m pytest", ""),
            ("exec './运行 tests' \\", "./运行 tests"),
        ] {
            assert_eq!(programs_of(&["sh", "-c", line]).join(" "), programs, "{line}");
        }
        assert_eq!(programs_of(&["cargo", "test"]), ["cargo"]);
    }
}
