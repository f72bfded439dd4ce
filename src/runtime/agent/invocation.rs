//! An agent program's command line, and the variables that are added for it.

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Invocation {
    pub argv: Vec<String>,
    pub env: Vec<(String, String)>,
}

impl Invocation {
    pub(super) fn of<T: Into<String>>(words: impl IntoIterator<Item = T>) -> Self {
        Self { argv: words.into_iter().map(Into::into).collect(), env: Vec::new() }
    }

    /// Adds arguments to a configured command. A line for the shell takes them as `"$@"`.
    pub(super) fn custom(argv: &[String], args: &[String]) -> Self {
        match argv {
            [shell, flag, line] if shell == "sh" && flag == "-c" && !args.is_empty() => {
                let mut invocation = Self::of([shell, flag, &format!("{} \"$@\"", line.trim_end()), shell]);
                invocation.add(args);
                invocation
            }
            _ => Self::of(argv.iter().chain(args)),
        }
    }

    pub(super) fn add<T: Into<String>>(&mut self, words: impl IntoIterator<Item = T>) {
        self.argv.extend(words.into_iter().map(Into::into));
    }

    /// Adds the flag and a value, for each value.
    pub(super) fn add_each<T: Into<String>>(&mut self, flag: &str, values: impl IntoIterator<Item = T>) {
        self.argv.extend(values.into_iter().flat_map(|value| [flag.to_owned(), value.into()]));
    }

    pub(super) fn set_variable(&mut self, variable: &str, value: impl Into<String>) {
        self.env.push((variable.to_owned(), value.into()));
    }

    /// Puts options straight after the program's name, where they cannot be taken for a prompt or a subcommand's.
    pub(super) fn add_first<T: Into<String>>(&mut self, words: impl IntoIterator<Item = T>) {
        self.argv.splice(1..1, words.into_iter().map(Into::into));
    }

    pub(super) fn has_option(&self, option: &str) -> bool {
        self.argv.iter().any(|word| word.split('=').next() == Some(option))
    }

    /// Takes the option out, and returns its value.
    pub(super) fn take_option(&mut self, option: &str) -> Option<String> {
        let at = self.argv.iter().position(|word| word.split('=').next() == Some(option))?;
        match self.argv.remove(at).split_once('=') {
            Some((_, value)) => Some(value.to_owned()),
            None => (at < self.argv.len()).then(|| self.argv.remove(at)),
        }
    }
}
