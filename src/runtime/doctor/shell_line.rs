//! Tells which programs a command line is sure to start, without running it.

/// The shell has these commands itself, and they do not change where later programs are found.
const BUILT_IN: &str =
    ": [ echo exit false printf pwd set test trap true ulimit umask unset wait command type read";
/// After one of these words, only running the line would tell what it starts.
const BEYOND_READING: &str = ". source export eval alias if for while until case function ! [[ time";
const EXPANDED: [char; 6] = ['=', '$', '~', '*', '<', '>'];

enum Part<'a> {
    Command(&'a str),
    SubshellStart,
    SubshellEnd,
}

/// `argv` is a program with its arguments, or `sh -c` with a line. A relative path is returned as seen from
/// the folder that the line starts in.
pub fn programs_of(argv: &[impl AsRef<str>]) -> Vec<String> {
    let argv: Vec<&str> = argv.iter().map(AsRef::as_ref).collect();
    let ["sh", "-c", line] = argv[..] else {
        return argv.iter().take(1).map(|&name| name.to_owned()).collect();
    };
    let is_among = |list: &str, word: &str| list.split(' ').any(|known| known == word);
    let (mut programs, mut folder, mut outer_folders) = (Vec::new(), String::new(), Vec::new());
    for part in parts_of(line) {
        let mut words = match part {
            Part::Command(command) => shlex::Shlex::new(command),
            Part::SubshellStart => {
                outer_folders.push(folder.clone());
                continue;
            }
            Part::SubshellEnd => {
                folder = outer_folders.pop().unwrap_or_default();
                continue;
            }
        };
        let is_program = |word: &String| word.starts_with("PATH=") || !(word.contains('=') || word == "exec");
        let Some(mut word) = words.find(is_program) else { continue };
        if is_among(BEYOND_READING, &word) || word.contains(EXPANDED) {
            break;
        }
        if word == "cd" {
            let is_below =
                |to: &String| !(to.starts_with(['/', '-']) || to.contains(EXPANDED) || to.contains(".."));
            let Some(to) = words.next().filter(is_below) else { break };
            folder
                .extend(to.split('/').filter(|name| !matches!(*name, "" | ".")).flat_map(|name| [name, "/"]));
            continue;
        }
        if word.contains('/') && !word.starts_with('/') && !folder.is_empty() {
            if word.contains("..") {
                continue;
            }
            word = format!("{folder}{}", word.trim_start_matches("./"));
        }
        if !is_among(BUILT_IN, &word) && !programs.contains(&word) {
            programs.push(word);
        }
    }
    programs
}

/// Splits the line at `;`, `&&`, `|` and the like, up to the first construct that is more than a sequence or
/// a subshell.
fn parts_of(line: &str) -> Vec<Part<'_>> {
    let (bytes, mut parts, mut start, mut at, mut quote) = (line.as_bytes(), Vec::new(), 0, 0, None);
    // These are the indexes in `parts` where the open subshells start, and where the current command does.
    let (mut open, mut current) = (Vec::new(), 0);
    while let Some(&byte) = bytes.get(at) {
        let (before, after) = (bytes[..at].last().copied(), bytes.get(at + 1).copied());
        match (quote, byte) {
            (None | Some(b'"'), b'\\') => at += 1,
            (Some(opening), _) if opening == byte => quote = None,
            (Some(_), _) => {}
            (None, b'"' | b'\'') => quote = Some(byte),
            (None, b'(') if line[start..at].trim().is_empty() && after != Some(b'(') => {
                open.push(parts.len());
                parts.push(Part::SubshellStart);
                (start, current) = (at + 1, parts.len());
            }
            (None, b')') => {
                parts.extend([Part::Command(&line[start..at]), Part::SubshellEnd]);
                (start, current) = (at + 1, open.pop().unwrap_or_default());
            }
            // The command before `||` is allowed to fail, and the one before `(` may be a function's name.
            (None, b'|') if after == Some(b'|') => {
                parts.truncate(current);
                return parts;
            }
            (None, b'(') if before != Some(b'$') => return parts,
            (None, b'(' | b'`' | b'{' | b'#') => break,
            (None, b'<') if after == Some(b'<') => break,
            (None, b'&') if matches!(before, Some(b'>' | b'<')) => {}
            (None, b';' | b'&' | b'|' | b'\n') => {
                parts.push(Part::Command(&line[start..at]));
                (start, current) = (at + 1, parts.len());
            }
            (None, _) => {}
        }
        at += 1;
    }
    parts.push(Part::Command(&line[start..at.min(line.len())]));
    parts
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
            ("(cd web && npm ci) && (cd ./api/ && ./mvnw test) && ./lint", "npm api/mvnw ./lint"),
            ("cd 'my app' && (cd ui; bin/test) && bin/test", "my app/ui/bin/test my app/bin/test"),
            ("make && (cd web && lint) || true", "make"),
            ("cd $PLACE && ./test", ""),
            ("$PYTHON -m pytest", ""),
            ("exec './运行 tests' \\", "./运行 tests"),
        ] {
            assert_eq!(programs_of(&["sh", "-c", line]).join(" "), programs, "{line}");
        }
        assert_eq!(programs_of(&["cargo", "test"]), ["cargo"]);
    }

    #[test]
    fn damaged_text_causes_no_panic() {
        crate::fuzzing::fuzz(include_str!("shell_line.rs"), |text| {
            programs_of(&["sh", "-c", text]);
        });
    }
}
