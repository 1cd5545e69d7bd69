//! The two loops that every byte passes, in AVX2. Their callers do without where it is missing.
#![cfg_attr(not(target_arch = "x86_64"), allow(dead_code, unused_variables))]

/// The most bytes that one copy takes.
pub const RUN: usize = 960;
/// How far past the kept bytes one copy may write.
pub const ROOM: usize = 1024 + 8;

pub struct Output<'a> {
    pub bytes: &'a mut [u8; ROOM],
    /// Where each byte stands in the text.
    pub starts: &'a mut [u32; ROOM],
    pub kept: usize,
}

/// How many bytes of a literal a sieve looks at, and how many places it tries at once.
pub const WIDTH: usize = 4;
pub const SPAN: usize = 64;
/// For each byte of a literal, each half and each value of that, a bit for each bucket.
pub type Halves = [[[u8; 16]; 2]; WIDTH];

pub enum Job<'a, 'b> {
    /// Copies text without its layout, up to the next byte that needs decoding.
    Copy(&'a mut Output<'b>),
    /// Goes to the first span with hits, and sets a bit for each.
    Sift(&'a Halves, &'a mut u64),
}

/// Works from `text[at]` on and says where it stopped, which is short of the last few bytes.
#[inline(always)]
pub fn run(text: &[u8], at: usize, job: Job) -> Option<usize> {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("popcnt") {
        // SAFETY: the processor has the features, and the function asks for nothing else.
        #[expect(
            unsafe_code,
            reason = "std has no safe way to choose instructions at run time"
        )]
        return Some(unsafe { avx2::run(text, at, job) });
    }
    None
}

/// Macros stand where functions would, since only they are sure to be inlined and unrolled.
#[cfg(target_arch = "x86_64")]
mod avx2 {
    use std::arch::x86_64::*;

    use super::super::escape::{self, is_dropped, needs_decoding};
    use super::{Halves, Job, Output, RUN, SPAN, WIDTH};

    #[target_feature(enable = "avx2,popcnt")]
    #[inline]
    pub fn run(text: &[u8], at: usize, job: Job) -> usize {
        match job {
            Job::Copy(output) => copy(text, at, output),
            Job::Sift(halves, bits) => sift(text, at, halves, bits),
        }
    }

    #[inline(always)]
    fn word(bytes: &[u8], at: usize) -> i64 {
        (bytes[at..].first_chunk()).map_or(0, |word| i64::from_le_bytes(*word))
    }

    macro_rules! load {
        ($bytes:expr, $at:expr) => {
            _mm256_set_epi64x(
                word($bytes, $at + 24),
                word($bytes, $at + 16),
                word($bytes, $at + 8),
                word($bytes, $at),
            )
        };
    }

    macro_rules! table {
        ($bytes:expr) => {
            _mm256_broadcastsi128_si256(_mm_set_epi64x(word($bytes, 8), word($bytes, 0)))
        };
    }

    #[target_feature(enable = "avx2,popcnt")]
    fn sift(text: &[u8], mut at: usize, halves: &Halves, bits: &mut u64) -> usize {
        let [a, b, c, d] = halves;
        macro_rules! tables {
            ($($halves:ident)*) => { [$((table!(&$halves[0]), table!(&$halves[1]))),*] };
        }
        let tables = tables!(a b c d);
        let half = _mm256_set1_epi8(15);
        while let Some(span) = text
            .get(at..)
            .and_then(<[u8]>::first_chunk::<{ SPAN + WIDTH }>)
        {
            macro_rules! misses {
                ($start:literal: $($index:literal)*) => {{
                    let mut allowed = _mm256_set1_epi8(-1);
                    $(
                        let bytes = load!(span, $start + $index);
                        let high = _mm256_and_si256(_mm256_srli_epi16::<4>(bytes), half);
                        let low = _mm256_shuffle_epi8(tables[$index].0, _mm256_and_si256(bytes, half));
                        let high = _mm256_shuffle_epi8(tables[$index].1, high);
                        allowed = _mm256_and_si256(allowed, _mm256_and_si256(low, high));
                    )*
                    let misses = _mm256_cmpeq_epi8(allowed, _mm256_setzero_si256());
                    u64::from(_mm256_movemask_epi8(misses) as u32)
                }};
            }
            let hits = !(misses!(0: 0 1 2 3) | misses!(32: 0 1 2 3) << 32);
            if hits != 0 {
                *bits = hits;
                break;
            }
            at += SPAN;
        }
        at
    }

    /// Sets of ASCII bytes: for each low half of a byte, a bit for each high half in the set.
    /// They are what is dropped and what needs decoding, as a rule and after a backslash; what an
    /// entity's name may hold; and what may make an entity of a name.
    static SETS: [[u8; 16]; 6] = {
        let mut sets = [[0; 16]; 6];
        let mut byte = 0u8;
        while byte < 128 {
            let low = byte as usize & 15;
            let high = byte >> 4;
            sets[0][low] |= (is_dropped(byte, false) as u8) << high;
            sets[1][low] |= (is_dropped(byte, true) as u8) << high;
            sets[2][low] |= (needs_decoding(byte, false) as u8) << high;
            sets[3][low] |= (needs_decoding(byte, true) as u8) << high;
            sets[4][low] |= ((byte.is_ascii_alphanumeric() || byte == b'&') as u8) << high;
            sets[5][low] |= ((escape::opens(byte) || matches!(byte, b';' | b'#')) as u8) << high;
            byte += 1;
        }
        sets
    };

    /// For eight bits, the places of those that are set.
    static PLACES: [[u8; 8]; 256] = {
        let mut places = [[0; 8]; 256];
        let mut index = 0usize;
        while index < 256 * 8 {
            let bits = index / 8;
            let place = index % 8;
            if bits >> place & 1 == 1 {
                places[bits][(bits & ((1 << place) - 1)).count_ones() as usize] = place as u8;
            }
            index += 1;
        }
        places
    };

    #[target_feature(enable = "avx2,popcnt")]
    fn copy(text: &[u8], mut at: usize, output: &mut Output) -> usize {
        let bytes_out = &mut *output.bytes;
        let starts_out = &mut *output.starts;
        let mut kept = 0;
        let mut carry = 0;
        let limit = at + RUN;
        while at < limit
            && let Some(chunk) = text[at..].first_chunk::<48>()
        {
            macro_rules! equal {
                ($bytes:expr, $byte:expr) => {
                    _mm256_movemask_epi8(_mm256_cmpeq_epi8($bytes, _mm256_set1_epi8($byte as i8)))
                        as u32
                };
            }
            macro_rules! within {
                ($bytes:expr, $set:literal) => {{
                    let high =
                        _mm256_and_si256(_mm256_srli_epi16::<4>($bytes), _mm256_set1_epi8(15));
                    let high = _mm256_shuffle_epi8(
                        _mm256_set1_epi64x(0x8040_2010_0804_0201_u64 as i64),
                        high,
                    );
                    !equal!(
                        _mm256_and_si256(_mm256_shuffle_epi8(table!(&SETS[$set]), $bytes), high),
                        0
                    )
                }};
            }
            let bytes = load!(chunk, 0);
            let backslashes = equal!(bytes, b'\\');
            let quoted = backslashes << 1 | carry;
            let dropped = within!(bytes, 0) | within!(bytes, 1) & quoted;
            let mut stops =
                within!(bytes, 2) | within!(bytes, 3) & quoted | equal!(bytes, escape::BOX);
            if stops != 0 {
                // Source code is full of ampersands that begin no entity. Adding one's bit to those
                // of the name after it carries over to the byte that decides.
                let ampersands = equal!(bytes, b'&');
                let later = load!(chunk, 16);
                let names = u64::from(within!(bytes, 4)) | u64::from(within!(later, 4)) << 16;
                let telling = u64::from(within!(bytes, 5) | equal!(bytes, escape::BOX))
                    | u64::from(within!(later, 5) | equal!(later, escape::BOX)) << 16
                    | 1 << 48;
                if (names + u64::from(ampersands)) & !names & telling == 0 {
                    stops &= !ampersands;
                }
                // Nor is every character a box that starts like one.
                let next = load!(chunk, 1);
                let boxes =
                    equal!(next, 0x94_u8) | equal!(next, 0x95_u8) | equal!(next, escape::BOX);
                stops &= !(equal!(bytes, escape::BOX) & _mm256_movemask_epi8(next) as u32 & !boxes);
            }
            let keep = !dropped & !stops & stops.wrapping_sub(1);
            let first = _mm256_set1_epi32(at as i32);
            macro_rules! pack {
                ($($index:literal)*) => {$(
                    let bits = (keep >> (8 * $index)) as u8;
                    let places = _mm_cvtsi64_si128(i64::from_le_bytes(PLACES[usize::from(bits)]));
                    let packed = _mm_shuffle_epi8(_mm_cvtsi64_si128(word(chunk, 8 * $index)), places);
                    let starts = _mm256_add_epi32(first, _mm256_set1_epi32(8 * $index));
                    let starts = _mm256_add_epi32(starts, _mm256_cvtepu8_epi32(places));
                    if let Some(slot) = bytes_out[kept % 1024..].first_chunk_mut() {
                        *slot = _mm_cvtsi128_si64(packed).to_le_bytes();
                    }
                    store!(starts, 0 1 2 3 4 5 6 7);
                    kept += bits.count_ones() as usize;
                )*};
            }
            macro_rules! store {
                ($starts:ident, $($lane:literal)*) => {
                    $(starts_out[kept % 1024 + $lane] = _mm256_extract_epi32::<$lane>($starts) as u32;)*
                };
            }
            pack!(0 1 2 3);
            if stops != 0 {
                at += stops.trailing_zeros() as usize;
                break;
            }
            at += 32;
            carry = backslashes >> 31;
        }
        output.kept = kept;
        at
    }
}
