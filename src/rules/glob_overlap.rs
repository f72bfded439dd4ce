//! Decides whether one path can match two globs, by running both globs' automata side by side.

use std::borrow::Cow;
use std::collections::HashSet;

use globset::Glob;
use regex_automata::nfa::thompson::{self, NFA, State, Transition};
use regex_automata::util::primitives::StateID;
use regex_automata::util::syntax;

/// Accepts the paths that a pattern matches.
#[derive(Clone, Debug)]
pub struct Automaton(NFA);

impl Automaton {
    /// Accepts `text` itself and what `glob` matches, and with `reaches_below`, all that is below those.
    /// Returns `None` for a glob that is too complex.
    pub fn new(text: &str, glob: Option<&Glob>, reaches_below: bool) -> Option<Self> {
        let mut names = regex::escape(text);
        if let Some(glob) = glob {
            names += &format!("|(?-u:{})", glob.regex().strip_prefix("(?-u)^")?.strip_suffix('$')?);
        }
        let below = if reaches_below { "(?-u:/.+)?" } else { "" };
        let nfa = NFA::compiler()
            .syntax(syntax::Config::new().utf8(false).dot_matches_new_line(true))
            .configure(thompson::Config::new().utf8(false))
            .build(&format!("(?:{names}){below}"));
        nfa.ok().map(Self)
    }

    pub fn shares_a_path_with(&self, other: &Self) -> bool {
        let mut pairs = vec![(self.0.start_anchored(), other.0.start_anchored())];
        let mut seen = HashSet::new();
        while let Some((here, there)) = pairs.pop() {
            if !seen.insert((here, there)) {
                continue;
            }
            match (step(self.0.state(here)), step(other.0.state(there))) {
                (Step::Accept, Step::Accept) => return true,
                (Step::Jump(next), _) => pairs.extend(next.into_iter().map(|next| (next, there))),
                (_, Step::Jump(next)) => pairs.extend(next.into_iter().map(|next| (here, next))),
                (Step::Read(ours), Step::Read(theirs)) => {
                    for one in ours.iter() {
                        let shared = theirs.iter().filter(|two| one.start <= two.end && two.start <= one.end);
                        pairs.extend(shared.map(|two| (one.next, two.next)));
                    }
                }
                (Step::Accept, Step::Read(_)) | (Step::Read(_), Step::Accept) => {}
            }
        }
        false
    }
}

enum Step<'a> {
    /// The automaton goes to any of these states without reading a byte.
    Jump(Vec<StateID>),
    Read(Cow<'a, [Transition]>),
    Accept,
}

fn step(state: &State) -> Step<'_> {
    match state {
        State::ByteRange { trans } => Step::Read(std::slice::from_ref(trans).into()),
        State::Sparse(sparse) => Step::Read(Cow::Borrowed(&sparse.transitions)),
        State::Dense(dense) => {
            let transition = |(byte, &next)| Transition { start: byte, end: byte, next };
            Step::Read((0..=u8::MAX).zip(&dense.transitions).map(transition).collect())
        }
        State::Look { next, .. } | State::Capture { next, .. } => Step::Jump(vec![*next]),
        State::Union { alternates } => Step::Jump(alternates.to_vec()),
        State::BinaryUnion { alt1, alt2 } => Step::Jump(vec![*alt1, *alt2]),
        State::Fail => Step::Jump(Vec::new()),
        State::Match { .. } => Step::Accept,
    }
}
