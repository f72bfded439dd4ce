//! Names tasks by their titles where the board gives them no IDs, since their cards show none.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::App;
use crate::{pattern, printable};

const LONGEST_TITLE: usize = 24;

static GENERATED_ID: LazyLock<Regex> = LazyLock::new(|| pattern::regex(r"(?-u:\b)t-[0-9a-z]{5}(?-u:\b)"));

impl App {
    /// Puts a title in place of each generated ID. A text that quotes a command keeps them, since the command needs them.
    pub fn with_titles(&self, text: &str) -> String {
        if !text.contains("t-") || text.contains('`') {
            return text.to_owned();
        }
        let name = |id: &Captures| match self.snapshot.board.task(&id[0]) {
            Some(task) if task.id_is_generated => format!("“{}”", printable::cut(&task.title, LONGEST_TITLE)),
            _ => id[0].to_owned(),
        };
        GENERATED_ID.replace_all(text, name).into_owned()
    }
}
