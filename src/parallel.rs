//! Runs work on several threads.

use std::thread::ScopedJoinHandle;

const MOST_THREADS: usize = 8;

fn join<T>(thread: ScopedJoinHandle<T>) -> T {
    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

pub fn both<A: Send, B>(one: impl FnOnce() -> A + Send, other: impl FnOnce() -> B) -> (A, B) {
    std::thread::scope(|scope| {
        let (one, other) = (scope.spawn(one), other());
        (join(one), other)
    })
}

/// Splits `items` among the cores, and keeps their order. A thread is worth starting for `least` items.
pub fn map_chunks<T: Sync, R: Send>(
    items: &[T],
    least: usize,
    work: impl Fn(&[T]) -> Vec<R> + Sync,
) -> Vec<R> {
    if items.len() < 2 * least {
        return work(items);
    }
    let cores = std::thread::available_parallelism().map_or(1, usize::from).min(MOST_THREADS);
    let size = items.len().div_ceil(cores).max(least);
    let (own, rest) = items.split_at(size);
    std::thread::scope(|scope| {
        let threads: Vec<_> = rest.chunks(size).map(|chunk| scope.spawn(|| work(chunk))).collect();
        let mut results = work(own);
        results.extend(threads.into_iter().flat_map(join));
        results
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn shared_work_comes_back_whole_and_in_order() {
        for count in [0, 1, 199, 200, 201, 1001] {
            let items: Vec<usize> = (0..count).collect();
            assert_eq!(super::map_chunks(&items, 100, <[usize]>::to_vec), items);
        }
    }
}
