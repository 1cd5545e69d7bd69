//! A hash table that is made once, and takes little more than four bytes for each number in it.

#[derive(Default)]
pub struct Buckets {
    /// Where each bucket starts in `numbers`, and where the last one ends.
    starts: Vec<u32>,
    numbers: Vec<u32>,
    shift: u32,
}

impl Buckets {
    /// `items` are hashes, whose high bits count, with their numbers.
    pub fn new(buckets: usize, items: impl Iterator<Item = (u64, u32)> + Clone) -> Self {
        let size = buckets.next_power_of_two().max(2);
        let shift = 64 - size.ilog2();
        let mut starts = vec![0; size + 1];
        items
            .clone()
            .for_each(|(hash, _)| starts[(hash >> shift) as usize] += 1);
        let mut total = 0;
        for start in &mut starts {
            total += *start;
            *start = total;
        }
        let mut numbers = vec![0; total as usize];
        items.for_each(|(hash, number)| {
            let start = &mut starts[(hash >> shift) as usize];
            *start -= 1;
            numbers[*start as usize] = number;
        });
        Self {
            starts,
            numbers,
            shift,
        }
    }

    /// The numbers with this hash, the latest first, and others among them.
    #[inline(always)]
    pub fn get(&self, hash: u64) -> &[u32] {
        let bucket = (hash >> self.shift) as usize;
        &self.numbers[self.starts[bucket] as usize..self.starts[bucket + 1] as usize]
    }
}

/// Depends on the first `length` bytes of `word` alone.
#[inline(always)]
pub fn hash(word: u64, length: usize) -> u64 {
    word.wrapping_mul(0x9e37_79b9_7f4a_7c15 << (64 - 8 * length))
}
