//! Milestones, and the open tasks laid out as a graph with one task to a row.

use std::collections::HashMap;

use super::{Query, step_within};
use crate::board::{State, TaskId};
use crate::rules::CheckedBoard;
use crate::rules::graph::OpenGraph;

/// Tracks to the right of this many are not drawn.
const MAX_TRACKS: usize = 10;

pub struct Milestone {
    pub name: Option<String>,
    pub done: usize,
    pub total: usize,
}

pub struct PlanRow {
    pub task: TaskId,
    /// The graph's cells on this row, with `●` for the task itself.
    pub graph_cells: String,
    pub is_critical: bool,
    /// If the task is blocked, these are all the tasks that cannot finish before it.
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
        for node in &critical {
            is_critical[*node] = true;
        }
        let row = |(node, graph_cells): (usize, String)| {
            let task = graph.tasks[node];
            let holds_up = if task.state == State::Blocked {
                graph.held_up_by(node).into_iter().cloned().collect()
            } else {
                Vec::new()
            };
            PlanRow { task: task.id.clone(), graph_cells, is_critical: is_critical[node], holds_up }
        };
        self.rows = draw_graph(&graph.dependants).into_iter().enumerate().map(row).collect();
        self.critical_path = critical.iter().map(|node| graph.tasks[*node].id.clone()).collect();
        self.milestones = milestones(checked);
        let same = self.rows.iter().position(|row| Some(&row.task) == selected.as_ref());
        self.cursor = same.unwrap_or(step_within(self.cursor, 0, self.rows.len()));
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

/// Returns each row's graph cells. A track is the line from a task down to its last dependant.
fn draw_graph(dependants: &[Vec<usize>]) -> Vec<String> {
    let mut open: Vec<Option<usize>> = Vec::new();
    let row = |node: usize| {
        let feeds = |track: &Option<usize>| track.is_some_and(|source| dependants[source].contains(&node));
        let ends = |track: &Option<usize>| {
            track.is_some_and(|source| dependants[source].iter().max() == Some(&node))
        };
        let last_parent = open.iter().rposition(feeds);
        let start = if open.iter().any(ends) { 0 } else { last_parent.unwrap_or(0) };
        let free = || (start..open.len()).find(|at| open[*at].is_none()).unwrap_or(open.len());
        // A node straight under the previous row's node would leave no line to show the dependency.
        let leads_here = |track: &Option<usize>| ends(track) && *track != node.checked_sub(1);
        let own = open.iter().position(leads_here).unwrap_or_else(free).min(MAX_TRACKS);
        open.resize(open.len().max(own + 1), None);
        let (left, right) =
            (open.iter().position(feeds).unwrap_or(own).min(own), last_parent.unwrap_or(own).max(own));
        let mut cells = String::new();
        for (at, track) in open.iter().enumerate() {
            let side = usize::from(at > left) + usize::from(at == right);
            cells.push(match track {
                _ if at == own => '●',
                _ if ends(track) => ['╰', '┴', '╯'][side],
                _ if feeds(track) => ['├', '┼', '┤'][side],
                Some(_) => '│',
                None if (left..right).contains(&at) => '─',
                None => ' ',
            });
            cells.push(if (left..right).contains(&at) { '─' } else { ' ' });
        }
        for track in open.iter_mut().filter(|track| ends(track)) {
            *track = None;
        }
        open[own] = Some(node).filter(|_| !dependants[node].is_empty() && own < MAX_TRACKS);
        cells.trim_end().to_owned()
    };
    (0..dependants.len()).map(row).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_diamond_forks_and_joins() {
        let diamond = [vec![1, 2], vec![3], vec![3], vec![], vec![]];
        assert_eq!(super::draw_graph(&diamond), ["●", "├─●", "● │", "╰─●", "●"]);
    }

    #[test]
    fn a_chain_looks_different_from_unrelated_tasks() {
        assert_eq!(super::draw_graph(&[vec![1], vec![2], vec![], vec![]]), ["●", "╰─●", "●─╯", "●"]);
    }
}
