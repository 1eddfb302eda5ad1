//! Splitting work among the threads of the current rayon pool.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use std::sync::Mutex;

/// A size from which the engine works in another way. The library's own tests have a tiny one, so that
/// programs which a naive evaluator can check take every way.
pub const fn threshold(real: usize, tiny: usize) -> usize {
    if cfg!(test) { tiny } else { real }
}

pub fn size() -> usize {
    rayon::current_num_threads()
}

/// Does a job for each item, side by side if asked to.
#[inline]
pub fn each<T: Send>(items: &mut [T], side_by_side: bool, job: impl Fn(usize, &mut T) + Sync) {
    if side_by_side && items.len() > 1 {
        let items = Vec::from_iter(items.iter_mut().map(Mutex::new));
        let item = |position: usize| items[position].lock().expect("each item is locked once");
        for_each_position(0..items.len(), &|position| job(position, &mut item(position)));
    } else {
        items.iter_mut().enumerate().for_each(|(position, item)| job(position, item));
    }
}

/// Runs one job on so many threads, each with its share, and gives their results.
pub fn together<T: Send>(threads: usize, job: impl Fn(Share) -> T + Sync) -> Vec<T> {
    if threads == 1 {
        return vec![job(Share::all())];
    }
    let claimed = AtomicUsize::new(0);
    let mut results = Vec::from_iter((0..threads).map(|_| None));
    each(&mut results, true, |_, result| *result = Some(job(Share::of(&claimed))));
    results.into_iter().flatten().collect()
}

/// It takes any job, so that rayon's generic code is compiled only once.
fn for_each_position(positions: Range<usize>, job: &(dyn Fn(usize) + Sync)) {
    if positions.len() == 1 {
        return job(positions.start);
    }
    let middle = positions.start.midpoint(positions.end);
    rayon::join(
        || for_each_position(positions.start..middle, job),
        || for_each_position(middle..positions.end, job),
    );
}

/// One thread's part of a sequence of items that several threads walk through alike. Each item falls to
/// the thread that claims it first, so no thread waits while there is work.
pub struct Share<'a> {
    claimed: Option<&'a AtomicUsize>,
    own: Range<usize>,
    /// How many items have come by.
    seen: usize,
}

impl<'a> Share<'a> {
    pub fn all() -> Self {
        Share { claimed: None, own: 0..usize::MAX, seen: 0 }
    }

    pub fn of(claimed: &'a AtomicUsize) -> Self {
        Share { claimed: Some(claimed), own: 0..0, seen: 0 }
    }

    /// The numbers of the next items, to be handed to [`Share::take`] until that gives nothing.
    #[inline]
    pub fn offer(&mut self, count: usize) -> Range<usize> {
        self.seen += count;
        self.seen - count..self.seen
    }

    /// Some more of this thread's items, counted from the start of the offer.
    #[inline]
    pub fn take(&mut self, offer: &Range<usize>) -> Option<Range<usize>> {
        if let Some(claimed) = self.claimed.filter(|_| self.own.is_empty()) {
            // Claims grow, so that they cost little, but stay a small part of the whole.
            let size = (self.own.end / 64).max(offer.len() / 256 + 1).min(1024);
            let start = claimed.fetch_add(size, Relaxed);
            self.own = start..start + size;
        }
        let taken = self.own.start..self.own.end.min(offer.end);
        self.own.start = self.own.start.max(taken.end);
        (!taken.is_empty()).then(|| taken.start - offer.start..taken.end - offer.start)
    }

    /// This thread's among the next items.
    pub fn ranges(&mut self, count: usize) -> impl Iterator<Item = Range<usize>> {
        let offer = self.offer(count);
        std::iter::from_fn(move || self.take(&offer))
    }

    #[inline]
    pub fn owns_next(&mut self) -> bool {
        let offer = self.offer(1);
        self.take(&offer).is_some()
    }
}

#[test]
fn each_item_falls_to_one_thread() {
    let counts = [0, 1, 1, 5000, 3, 0, 70_000, 1];
    let taken = together(4, |mut share| {
        let mut own = Vec::new();
        for (offer, count) in counts.into_iter().enumerate() {
            own.extend(share.ranges(count).flatten().map(|item| (offer, item)));
        }
        own
    });
    let all =
        counts.into_iter().enumerate().flat_map(|(offer, count)| (0..count).map(move |item| (offer, item)));
    itertools::assert_equal(itertools::sorted(taken.concat()), all);
}
