//! The choices of one episode, which its seed fixes.

use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};

pub struct Random(TestRng);

impl Random {
    pub fn new(seed: u64) -> Self {
        Self(TestRng::from_seed(RngAlgorithm::ChaCha, &seed.to_le_bytes().repeat(4)))
    }

    pub fn below(&mut self, limit: usize) -> usize {
        self.0.next_u32() as usize % limit
    }

    pub fn one_in(&mut self, cases: usize) -> bool {
        self.below(cases) == 0
    }

    pub fn pick<T: Clone>(&mut self, items: &[T]) -> Option<T> {
        (!items.is_empty()).then(|| items[self.below(items.len())].clone())
    }

    pub fn weighted<T: Copy>(&mut self, items: &[T], weight: impl Fn(T) -> usize) -> T {
        let tickets: Vec<T> =
            items.iter().flat_map(|item| std::iter::repeat_n(*item, weight(*item))).collect();
        self.pick(&tickets).unwrap()
    }
}
