//! Milestones, and the open tasks laid out as a graph with one task to a row.

use std::collections::HashMap;

use super::{Query, stepped};
use crate::board::{State, TaskId};
use crate::rules::CheckedBoard;
use crate::rules::graph::OpenGraph;

/// Threads to the right of this many are not drawn.
const MOST_THREADS: usize = 10;

pub struct Milestone {
    pub name: Option<String>,
    pub done: usize,
    pub total: usize,
}

pub struct PlanRow {
    pub task: TaskId,
    /// The graph's cells on this row, with `●` for the task itself.
    pub threads: String,
    pub is_critical: bool,
    /// For a blocked task: all that cannot finish before it.
    pub holds_up: Vec<TaskId>,
}

#[derive(Default)]
pub struct Plan {
    pub milestones: Vec<Milestone>,
    pub rows: Vec<PlanRow>,
    pub critical_path: Vec<TaskId>,
    pub cursor: usize,
    pub query: Query,
}

impl Plan {
    pub fn arrange(&mut self, checked: &CheckedBoard) {
        let selected = self.selected().cloned();
        let graph = OpenGraph::of(&checked.board);
        let critical = graph.critical_path();
        let mut is_critical = vec![false; graph.tasks.len()];
        critical.iter().for_each(|node| is_critical[*node] = true);
        let row = |(node, threads): (usize, String)| {
            let task = graph.tasks[node];
            let holds_up = if task.state == State::Blocked {
                graph.held_up_by(node).into_iter().cloned().collect()
            } else {
                Vec::new()
            };
            PlanRow { task: task.id.clone(), threads, is_critical: is_critical[node], holds_up }
        };
        self.rows = threads(&graph.dependants).into_iter().enumerate().map(row).collect();
        self.critical_path = critical.iter().map(|node| graph.tasks[*node].id.clone()).collect();
        self.milestones = milestones(checked);
        let same = self.rows.iter().position(|row| Some(&row.task) == selected.as_ref());
        self.cursor = same.unwrap_or(stepped(self.cursor, 0, self.rows.len()));
    }

    pub fn select(&mut self, id: Option<&TaskId>) {
        self.cursor = self.rows.iter().position(|row| Some(&row.task) == id).unwrap_or(self.cursor);
    }

    pub fn selected(&self) -> Option<&TaskId> {
        self.rows.get(self.cursor).map(|row| &row.task)
    }
}

fn milestones(checked: &CheckedBoard) -> Vec<Milestone> {
    let (mut milestones, mut positions) = (Vec::new(), HashMap::new());
    for task in checked.board.tasks.iter().filter(|task| task.state != State::Cancelled) {
        let at = *positions.entry(&task.milestone).or_insert_with(|| {
            milestones.push(Milestone { name: task.milestone.clone(), done: 0, total: 0 });
            milestones.len() - 1
        });
        milestones[at].total += 1;
        milestones[at].done += usize::from(task.state == State::Done && checked.is_verified(task));
    }
    milestones
}

/// A thread runs down from each task to the last one that depends on it.
fn threads(dependants: &[Vec<usize>]) -> Vec<String> {
    let mut open: Vec<Option<usize>> = Vec::new();
    let row = |node: usize| {
        let feeds = |thread: &Option<usize>| thread.is_some_and(|source| dependants[source].contains(&node));
        let ends = |thread: &Option<usize>| {
            thread.is_some_and(|source| dependants[source].iter().max() == Some(&node))
        };
        let last_parent = open.iter().rposition(feeds);
        let start = if open.iter().any(ends) { 0 } else { last_parent.unwrap_or(0) };
        let free = || (start..open.len()).find(|at| open[*at].is_none()).unwrap_or(open.len());
        // Straight under the row above, there would be no line to tell that it depends on it.
        let leads_here = |thread: &Option<usize>| ends(thread) && *thread != node.checked_sub(1);
        let own = open.iter().position(leads_here).unwrap_or_else(free).min(MOST_THREADS);
        open.resize(open.len().max(own + 1), None);
        let (left, right) =
            (open.iter().position(feeds).unwrap_or(own).min(own), last_parent.unwrap_or(own).max(own));
        let mut cells = String::new();
        for (at, thread) in open.iter().enumerate() {
            let side = usize::from(at > left) + usize::from(at == right);
            cells.push(match thread {
                _ if at == own => '●',
                _ if ends(thread) => ['╰', '┴', '╯'][side],
                _ if feeds(thread) => ['├', '┼', '┤'][side],
                Some(_) => '│',
                None if (left..right).contains(&at) => '─',
                None => ' ',
            });
            cells.push(if (left..right).contains(&at) { '─' } else { ' ' });
        }
        open.iter_mut().filter(|thread| ends(thread)).for_each(|thread| *thread = None);
        open[own] = Some(node).filter(|_| !dependants[node].is_empty() && own < MOST_THREADS);
        cells.trim_end().to_owned()
    };
    (0..dependants.len()).map(row).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_diamond_forks_and_joins() {
        let diamond = [vec![1, 2], vec![3], vec![3], vec![], vec![]];
        assert_eq!(super::threads(&diamond), ["●", "├─●", "● │", "╰─●", "●"]);
    }

    #[test]
    fn a_chain_looks_different_from_unrelated_tasks() {
        assert_eq!(super::threads(&[vec![1], vec![2], vec![], vec![]]), ["●", "╰─●", "●─╯", "●"]);
    }
}
