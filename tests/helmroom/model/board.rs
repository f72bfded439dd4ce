//! The board's text, read without helmroom.

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Board(pub String);

impl Board {
    pub fn section(&self, id: &str) -> &str {
        let mut sections = self.0.split("\n### ");
        sections.find(|section| section.starts_with(&format!("{id} "))).expect("every task is on the board")
    }

    pub fn state(&self, id: &str) -> &str {
        self.section(id)
            .lines()
            .find_map(|line| line.strip_prefix("- Status: "))
            .expect("a task has a status")
    }

    pub fn is_stopped(&self) -> bool {
        self.0
            .lines()
            .filter_map(|line| line.strip_prefix("PROJECT_STATUS:"))
            .any(|flag| !flag.trim().is_empty())
    }
}
