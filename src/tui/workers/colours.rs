//! Finds the tokens of a diff's lines. The grammars load only when a diff is first read.

use std::sync::Arc;

use syntect::easy::ScopeRangeIterator;
use syntect::parsing::{ParseState, Scope, ScopeStack, SyntaxSet};

use super::{Messenger, Worker};
use crate::git::{DiffLine, LineKind};
use crate::history::ReviewFile;
use crate::tui::message::Message;
use crate::tui::state::diff::{Chunk, Colours, Token, Tokens};

/// Minified code can keep a grammar busy for seconds.
const LONGEST_LINE: usize = 1000;

/// The innermost scope that starts like one of these decides.
const SCOPES: [(&str, Option<Token>); 13] = [
    ("comment", Some(Token::Comment)),
    ("string", Some(Token::Literal)),
    ("constant", Some(Token::Constant)),
    ("keyword.operator", None),
    ("keyword", Some(Token::Keyword)),
    ("storage", Some(Token::Keyword)),
    ("entity.name", Some(Token::Name)),
    ("entity.other.attribute-name", Some(Token::Constant)),
    ("support.function", Some(Token::Name)),
    ("variable.function", Some(Token::Name)),
    ("support.type", Some(Token::Constant)),
    ("support.class", Some(Token::Constant)),
    ("markup.heading", Some(Token::Keyword)),
];

struct Highlighter {
    syntaxes: SyntaxSet,
    scopes: Vec<(Scope, Option<Token>)>,
}

pub fn start(messenger: Messenger) -> Worker<(Chunk, Arc<ReviewFile>)> {
    let mut highlighter = None;
    Worker::spawn(move |jobs: Vec<(Chunk, Arc<ReviewFile>)>| {
        let highlighter = highlighter.get_or_insert_with(|| Highlighter {
            syntaxes: two_face::syntax::extra_newlines(),
            scopes: SCOPES
                .iter()
                .filter_map(|(name, token)| Some((Scope::new(name).ok()?, *token)))
                .collect(),
        });
        // What was asked for last is what is on the screen.
        for (chunk, file) in jobs.into_iter().rev() {
            if let Some(colours) = highlighter.colour(&file, chunk.lines_of(&file.diff)) {
                messenger.send(Message::Coloured(chunk, colours));
            }
        }
    })
}

impl Highlighter {
    fn colour(&self, file: &ReviewFile, lines: &[DiffLine]) -> Option<Colours> {
        let name = file.diff.path.file_name();
        let syntax = [name, name.rsplit('.').next()?]
            .into_iter()
            .find_map(|ending| self.syntaxes.find_syntax_by_extension(ending))?;
        let (mut state, mut stack) = (ParseState::new(syntax), ScopeStack::new());
        // Removed lines are drawn in one colour, and are no part of the text that is parsed.
        let tokens = |line: &DiffLine| {
            let is_parsed = line.kind != LineKind::Removed && line.text.len() <= LONGEST_LINE;
            is_parsed.then(|| self.tokens(&mut state, &mut stack, &line.text)).flatten().unwrap_or_default()
        };
        Some(lines.iter().map(tokens).collect())
    }

    fn tokens(&self, state: &mut ParseState, stack: &mut ScopeStack, text: &str) -> Option<Tokens> {
        let line = format!("{text}\n");
        // A line that the grammar cannot parse is drawn without colours.
        let operations = state.parse_line(&line, &self.syntaxes).ok()?;
        let mut tokens = Tokens::new();
        for (range, operation) in ScopeRangeIterator::new(&operations, &line) {
            stack.apply(operation).ok()?;
            let known = |scope: &Scope| {
                self.scopes.iter().find(|(start, _)| start.is_prefix_of(*scope)).map(|(_, token)| *token)
            };
            let token = stack.as_slice().iter().rev().find_map(known).flatten();
            tokens.extend(token.filter(|_| !range.is_empty()).map(|token| (range, token)));
        }
        Some(tokens)
    }
}
