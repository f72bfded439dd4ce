//! The dependency graph.

use std::collections::{HashMap, HashSet};

use crate::board::{Board, Task, TaskId};

/// Tells whether `task` depends on `other`, directly or not.
pub fn needs(board: &Board, task: &Task, other: &Task) -> bool {
    let mut seen = HashSet::new();
    let mut pending = vec![task];
    while let Some(task) = pending.pop() {
        for dependency in dependencies(board, task).filter(|dependency| seen.insert(&dependency.id)) {
            if dependency.id == other.id {
                return true;
            }
            pending.push(dependency);
        }
    }
    false
}

fn dependencies<'a>(board: &'a Board, task: &'a Task) -> impl Iterator<Item = &'a Task> {
    task.depends_on.iter().filter_map(|id| board.task(id.as_str()))
}

/// The tasks that are still open, and the dependencies among them. Nodes are indices into `tasks`.
pub struct OpenGraph<'a> {
    /// Each task follows all that it depends on; otherwise they keep board order. Tasks in a cycle
    /// come last.
    pub tasks: Vec<&'a Task>,
    /// Each task's entry lists the later tasks that depend on it directly.
    pub dependants: Vec<Vec<usize>>,
}

impl<'a> OpenGraph<'a> {
    pub fn of(board: &'a Board) -> Self {
        let open: Vec<&Task> = board.tasks.iter().filter(|task| !task.state.is_closed()).collect();
        let edges = edges(board, &open);
        let mut unmet = vec![0; open.len()];
        for &dependant in edges.iter().flatten() {
            unmet[dependant] += 1;
        }
        // Following each chain to its end before starting another keeps the drawing narrow.
        let mut free: Vec<usize> = (0..open.len()).rev().filter(|&node| unmet[node] == 0).collect();
        let mut order = Vec::with_capacity(open.len());
        while let Some(node) = free.pop() {
            order.push(node);
            for &dependant in edges[node].iter().rev() {
                unmet[dependant] -= 1;
                if unmet[dependant] == 0 {
                    free.push(dependant);
                }
            }
        }
        order.extend((0..open.len()).filter(|&node| unmet[node] > 0));
        let tasks: Vec<&Task> = order.into_iter().map(|node| open[node]).collect();
        let mut dependants = self::edges(board, &tasks);
        for (node, dependants) in dependants.iter_mut().enumerate() {
            dependants.retain(|&dependant| dependant > node);
        }
        Self { tasks, dependants }
    }

    /// Returns the longest chain of open tasks, which is empty if no open task depends on another.
    pub fn critical_path(&self) -> Vec<usize> {
        let mut length = vec![1; self.tasks.len()];
        let longest = |length: &[usize], nodes: &mut dyn DoubleEndedIterator<Item = usize>| {
            nodes.rev().max_by_key(|&node| length[node])
        };
        let next =
            |length: &[usize], node: usize| longest(length, &mut self.dependants[node].iter().copied());
        for node in (0..self.tasks.len()).rev() {
            length[node] += next(&length, node).map_or(0, |next| length[next]);
        }
        let start = longest(&length, &mut (0..self.tasks.len())).filter(|&node| length[node] > 1);
        std::iter::successors(start, |&node| next(&length, node)).collect()
    }

    /// Returns every task that cannot finish before this one does.
    pub fn held_up_by(&self, node: usize) -> Vec<&'a TaskId> {
        let mut held = vec![false; self.tasks.len()];
        for current in node..self.tasks.len() {
            if current == node || held[current] {
                for &dependant in &self.dependants[current] {
                    held[dependant] = true;
                }
            }
        }
        self.tasks.iter().zip(held).filter(|(_, held)| *held).map(|(task, _)| &task.id).collect()
    }
}

fn edges(board: &Board, tasks: &[&Task]) -> Vec<Vec<usize>> {
    let nodes: HashMap<&TaskId, usize> =
        tasks.iter().enumerate().rev().map(|(at, task)| (&task.id, at)).collect();
    let mut dependants = vec![Vec::new(); tasks.len()];
    for (node, task) in tasks.iter().enumerate() {
        for dependency in dependencies(board, task).filter_map(|dependency| nodes.get(&dependency.id)) {
            dependants[*dependency].push(node);
        }
    }
    dependants
}
