//! Tells a key that is held down from one that is pressed again, which a terminal reports alike.

use jiff::{SignedDuration, Timestamp};

/// Keyboards repeat eleven to thirty times a second unless set otherwise, and nobody reads a diff that fast.
const LONGEST_GAP: SignedDuration = SignedDuration::from_millis(110);
const REPEATS: usize = 2;

#[derive(Default)]
pub struct HeldKey {
    last: Timestamp,
    repeats: usize,
}

impl HeldKey {
    /// Records a press, and returns whether the key is being held.
    pub fn press(&mut self, now: Timestamp) -> bool {
        let is_repeat = now.duration_since(self.last).abs() <= LONGEST_GAP;
        (self.last, self.repeats) = (now, if is_repeat { self.repeats + 1 } else { 0 });
        self.repeats >= REPEATS
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_repeating_key_counts_as_held_until_it_pauses() {
        let mut key = HeldKey::default();
        let held = [1000, 1500, 1583, 1666, 1749, 2000]
            .map(|at| key.press(Timestamp::from_millisecond(at).unwrap()));
        assert_eq!(held, [false, false, false, true, true, false]);
    }
}
