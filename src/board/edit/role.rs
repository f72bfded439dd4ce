//! Changes to a role's card.

use crate::board::layout::rights::{ParsedRole, span_of_owned};
use crate::board::markdown::Span;
use crate::board::markdown::outline::Outline;
use crate::board::{Board, Edit, FilePatch, Patch, Role};

impl Board {
    /// Replaces the paths that the card says the role owns. Returns `None` where the card would then say
    /// anything else differently.
    pub fn plan_owns(&self, role: &Role, paths: &[String]) -> Option<Patch> {
        let card = role.card.as_ref()?;
        let text = self.text(&card.file)?;
        let outline = Outline::of(text);
        let lines = card_lines(role)?;
        let span = span_of_owned(&outline, lines.clone())?;
        let quoted: Vec<String> = paths.iter().map(|path| format!("`{path}`")).collect();
        let edit = Edit::replace(text, span, quoted.join(self.language.pick(", ", "、")));
        let patch = FilePatch::edit(&card.file, text.clone(), vec![edit]);
        let result = patch.result();
        let new = Outline::of(&result);
        let lines = lines.start..(lines.end + new.lines.len()).checked_sub(outline.lines.len())?;
        let read = ParsedRole::in_lines(&new, lines, self.sources.lexicon())?.role;
        (read.owns == paths && read.forbidden == role.forbidden).then(|| vec![patch])
    }

    /// Removes the role's card, and the card's file if it holds nothing else.
    pub fn plan_card_removal(&self, role: &Role) -> Patch {
        let removal = || {
            let file = &role.card.as_ref()?.file;
            let text = self.text(file)?;
            let span = Outline::of(text).bytes(card_lines(role)?);
            Some(if role.log.as_ref() == Some(file) {
                FilePatch::delete(file, text.clone())
            } else {
                FilePatch::edit(file, text.clone(), vec![Edit::replace(text, span, "")])
            })
        };
        removal().into_iter().collect()
    }
}

fn card_lines(role: &Role) -> Option<Span> {
    let first = role.card.as_ref()?.line - 1;
    Some(first..first + Outline::of(&role.description).lines.len())
}
