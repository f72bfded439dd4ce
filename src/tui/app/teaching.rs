//! The view of how the board is read, and the rules that the PM teaches in it.

use super::{App, Dialog};
use crate::board::{PartKind, PassReason, Place, Problem, Rule, State, Suggestion};
use crate::config::RuleChange;
use crate::ops::{self, ReadLine};
use crate::phrase::{Phrase, phrase, plural, say};
use crate::tui::actions::Action;
use crate::tui::decision::Decision;
use crate::tui::state::SearchDirection;
use crate::tui::state::menu::{Choice, Menu, MenuItem};
use crate::tui::state::reading::Reading;

fn adding(added: Vec<Rule>) -> Decision {
    Decision::Teach(RuleChange { added, removed: Vec::new() })
}

impl App {
    /// With no place, the cursor goes to the first part that is unsure, or else to the selected task.
    pub(super) fn open_reading(&mut self, place: Option<Place>) {
        let board = &self.snapshot.board;
        let mut reading = Reading::default();
        reading.arrange(board);
        let problem = board.problems.iter().find(|problem| problem.lines().is_some());
        let place = place.as_ref().or(problem.map(|problem| &problem.place));
        reading.cursor = place
            .and_then(|place| reading.row_of(place))
            .or(reading.unsure.first().copied())
            .or_else(|| reading.row_of(&self.task()?.place))
            .unwrap_or_default();
        (self.reading, self.detail) = (Some(reading), None);
    }

    pub fn read_line(&self) -> Option<&ReadLine> {
        self.reading.as_ref()?.selected()
    }

    pub fn reading_problem(&self) -> Option<&Problem> {
        self.snapshot.board.reading_problem_at(&self.read_line()?.place)
    }

    fn is_on_whole_file(&self) -> bool {
        self.read_line()
            .is_some_and(|line| line.names_file || !self.snapshot.board.takes_patterns(&line.place))
    }

    pub(super) fn offers_in_reading(&self, action: Action) -> bool {
        let (board, Some(line)) = (&self.snapshot.board, self.read_line()) else { return false };
        let is_ignored = line.part.kind == PartKind::PassedOver { reason: PassReason::Ignored };
        match action {
            Action::TeachTasks if line.names_file => false,
            Action::TeachIgnore if self.is_on_whole_file() => {
                board.suggest_ignoring_file(&line.place.file).is_some()
            }
            Action::TeachTasks => board.takes_patterns(&line.place),
            Action::TeachIgnore => board.takes_patterns(&line.place) && !is_ignored,
            Action::TeachStatus => line.state().is_some() || line.part.kind == PartKind::Heading,
            Action::TeachRight => self.reading_problem().is_some(),
            Action::RemoveRule => *board.rules() != Default::default(),
            Action::NextUnsure | Action::PreviousUnsure => {
                self.reading.as_ref().is_some_and(|it| it.unsure.iter().any(|at| *at != it.cursor))
            }
            _ => true,
        }
    }

    pub(super) fn act_in_reading(&mut self, action: Action) {
        let Some(place) = self.read_line().map(|line| line.place.clone()) else { return };
        let menu = match action {
            Action::NextUnsure => return self.go_to_unsure(SearchDirection::Next),
            Action::PreviousUnsure => return self.go_to_unsure(SearchDirection::Previous),
            Action::EditLine => return self.edit(place),
            Action::TeachRight => return self.confirm_reading(),
            Action::TeachStatus => self.meaning_menu(&place),
            Action::RemoveRule => self.removal_menu(self.snapshot.board.rules().list()),
            _ => self.pattern_menu(&place, action),
        };
        match menu {
            Ok(menu) => self.dialog = Some(Dialog::Menu(menu)),
            Err(why) => self.tell(why),
        }
    }

    pub(super) fn fold_reading(&mut self, is_folded: bool) {
        if let Some(reading) = &mut self.reading {
            reading.fold(&self.snapshot.board, is_folded);
        }
    }

    fn go_to_unsure(&mut self, direction: SearchDirection) {
        if !self.reading.as_mut().is_some_and(|reading| reading.go_to_unsure(direction)) {
            self.tell(phrase!("Nothing is unsure", "没有不确定的地方"));
        }
    }

    fn confirm_reading(&mut self) {
        match self.reading_problem().map(|problem| self.snapshot.board.suggest_confirming(problem)) {
            Some(Some(suggestion)) => self.perform(adding(suggestion.rules)),
            Some(None) => self.tell(phrase!("No simple rule says so", "没有简单的规则可用")),
            None => self.tell(phrase!("This line is not in doubt", "这一行没有疑问")),
        }
    }

    /// Lists the rules that would do what the action says, each with the number of tasks that it leaves.
    fn pattern_menu(&self, place: &Place, action: Action) -> Result<Menu, Phrase> {
        let (board, language) = (&self.snapshot.board, self.language);
        if action == Action::TeachTasks && !board.takes_patterns(place) {
            return Err(phrase!("Patterns are for files of many tasks", "模式只用于含多个任务的文件"));
        }
        let mut hiding = board.rules_at(place);
        hiding.retain(|rule| matches!(rule, Rule::Ignore(_)));
        let mut suggestions = match (action, hiding.is_empty()) {
            (Action::TeachTasks, true) => board.suggest_tasks(place),
            (Action::TeachTasks, false) => return self.removal_menu(hiding),
            _ if self.is_on_whole_file() => Vec::from_iter(board.suggest_ignoring_file(&place.file)),
            (_, true) => board.suggest_ignoring(place),
            (_, false) => return Err(phrase!("This is ignored already", "这里已被忽略")),
        };
        // A part may start with a fence or a heading, above the lines that are meant.
        if action == Action::TeachTasks
            && let Some(problem) =
                self.reading_problem().filter(|it| suggestions.is_empty() || it.place == *place)
            && let Some(likely) = board.suggest_correcting(problem)
            && matches!(likely.rules[..], [Rule::Tasks(_)])
        {
            suggestions.retain(|other| *other != likely);
            suggestions.insert(0, likely);
        }
        if suggestions.is_empty() {
            return Err(phrase!("No new rule fits this line", "没有适合这一行的新规则"));
        }
        let item = |Suggestion { rules, tasks }: Suggestion| {
            let label: String = rules.iter().map(Rule::subject).collect();
            let ending = plural(tasks);
            MenuItem::new(label, Choice::Perform(adding(rules))).hint(say!(
                language,
                "{tasks} task{ending}",
                "{tasks} 个任务"
            ))
        };
        let count = board.tasks.len();
        let mut body =
            vec![say!(language, "Choose a rule. Tasks now: {count}", "请选择规则。现有 {count} 个任务")];
        if suggestions.iter().flat_map(|it| &it.rules).any(|rule| rule.subject().contains(['*', '{'])) {
            let signs = language.pick("* is any text, and {n} a number.", "* 代表任意文字，{n} 代表数字。");
            body.push(signs.to_owned());
        }
        Ok(Menu::question(action.entry().long(language), body, suggestions.into_iter().map(item).collect()))
    }

    fn meaning_menu(&self, place: &Place) -> Result<Menu, Phrase> {
        let language = self.language;
        let word = self.snapshot.board.status_word_at(place);
        let word = word.ok_or_else(|| phrase!("Choose a task or a heading", "请选择任务或标题"))?;
        let item = |state: State| {
            MenuItem::new(
                state.label(language),
                Choice::Perform(adding(vec![Rule::Status(word.clone(), state)])),
            )
            .hint(language.pick("", state.key()))
        };
        let title = if word.is_empty() {
            say!(language, "A task with no status is…", "没有状态的任务是…")
        } else {
            say!(language, "“{word}” means…", "“{word}”表示…")
        };
        let mut menu = Menu::list(title, State::KNOWN.map(item).into());
        menu.cursor = State::KNOWN.iter().position(|state| *state == State::Ready).unwrap_or_default();
        Ok(menu)
    }

    fn removal_menu(&self, rules: Vec<Rule>) -> Result<Menu, Phrase> {
        let language = self.language;
        if rules.is_empty() {
            return Err(phrase!("There are no rules yet", "还没有规则"));
        }
        let item = |rule: Rule| {
            let is_unmatched = self.snapshot.board.is_unmatched(&rule);
            let label = ops::describe_rule(&rule).get(language).to_owned();
            let change = RuleChange { removed: vec![rule], added: Vec::new() };
            MenuItem::new(label, Choice::Perform(Decision::Teach(change))).hint(if is_unmatched {
                language.pick("matches nothing", "没有匹配")
            } else {
                ""
            })
        };
        Ok(Menu::list(Action::RemoveRule.entry().long(language), rules.into_iter().map(item).collect()))
    }
}
