//! Lines up three versions of a sequence.

use std::hash::Hash;
use std::ops::Range;

use similar::{Algorithm, DiffTag, capture_diff_slices};

use super::Versions;

/// In a larger rewritten stretch, no item is taken for a new form of another.
const MOST_COMPARISONS: usize = 2500;

/// One step through the base. The numbers are indices into each version.
pub enum Step {
    /// The sides put these items in at one place.
    Added { ours: Range<usize>, theirs: Range<usize> },
    /// An item of the base, with what became of it on each side that still has it there.
    Old { base: usize, ours: Option<usize>, theirs: Option<usize> },
}

pub trait Item: Hash + Ord {
    /// Anchors are matched first, so that a task is seen to move past a heading, and not the reverse.
    fn is_anchor(&self) -> bool;

    /// Tells whether `new`, which stands where this item stood, is this item rewritten.
    fn became(&self, new: &Self) -> bool;
}

pub fn align<T: Item>(items: Versions<&[T]>) -> Vec<Step> {
    let [ours, theirs] = [items.ours, items.theirs].map(|side| successors(items.base, side));
    let mut steps = Vec::new();
    let (mut our_next, mut their_next) = (0, 0);
    let added = |next: &mut usize, now: Option<usize>| match now {
        Some(now) => std::mem::replace(next, now + 1)..now,
        None => 0..0,
    };
    for (base, (ours, theirs)) in ours.into_iter().zip(theirs).enumerate() {
        steps.push(Step::Added { ours: added(&mut our_next, ours), theirs: added(&mut their_next, theirs) });
        steps.push(Step::Old { base, ours, theirs });
    }
    steps.push(Step::Added { ours: our_next..items.ours.len(), theirs: their_next..items.theirs.len() });
    steps
}

/// Returns the index in `side` of each item of `base`. The indices only rise.
fn successors<T: Item>(base: &[T], side: &[T]) -> Vec<Option<usize>> {
    fn anchors<T: Item>(items: &[T]) -> (Vec<usize>, Vec<&T>) {
        items.iter().enumerate().filter(|(_, item)| item.is_anchor()).unzip()
    }
    let ((base_at, base_anchors), (side_at, side_anchors)) = (anchors(base), anchors(side));
    let ops = capture_diff_slices(Algorithm::Myers, &base_anchors, &side_anchors);
    let same = ops.iter().filter(|op| op.tag() == DiffTag::Equal);
    let pairs = same.flat_map(|op| op.old_range().zip(op.new_range()));
    let pairs = pairs.map(|(old, new)| (base_at[old], side_at[new]));
    let (mut found, mut start) = (Vec::new(), 0);
    for (old, new) in pairs.chain([(base.len(), side.len())]) {
        let between = between_anchors(&base[found.len()..old], &side[start..new]);
        found.extend(between.into_iter().map(|at| Some(start + at?)));
        found.push(Some(new));
        start = new + 1;
    }
    found.truncate(base.len());
    found
}

fn between_anchors<T: Item>(base: &[T], side: &[T]) -> Vec<Option<usize>> {
    // What is added at the end, as a note or a log's line is, must stay whole though it repeats earlier lines.
    let shared = base.iter().zip(side).take_while(|(old, new)| old == new).count();
    let mut found: Vec<Option<usize>> = (0..base.len()).map(|at| (at < shared).then_some(at)).collect();
    for op in capture_diff_slices(Algorithm::Patience, &base[shared..], &side[shared..]) {
        let [old, mut new] =
            [op.old_range(), op.new_range()].map(|range| range.start + shared..range.end + shared);
        let is_small = old.len() * new.len() <= MOST_COMPARISONS;
        for at in old {
            found[at] = match op.tag() {
                DiffTag::Equal => Some(new.start),
                _ => new.clone().find(|new| is_small && base[at].became(&side[*new])),
            };
            new.start = found[at].map_or(new.start, |new| new + 1);
        }
    }
    found
}

/// Tells whether two lines have one label, or are mostly the same.
pub fn are_alike(one: &str, other: &str) -> bool {
    let labels = [one, other].map(|line| line.split_once([':', '：']).map(|(label, _)| label));
    let are_filled = !one.trim().is_empty() && !other.trim().is_empty();
    are_filled && (labels[0].is_some() && labels[0] == labels[1] || strsim::sorensen_dice(one, other) >= 0.5)
}
