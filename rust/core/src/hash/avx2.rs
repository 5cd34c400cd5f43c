//! SHA-256 with AVX2: eight streams at once, or one stream with eight blocks scheduled at once.

use std::arch::x86_64::*;

use bytemuck::must_cast as cast;

use super::kernel::{Block, Columns, column, set_column, widen};
use super::rounds::{K, Word, accumulate, compress, extend, round, sixteen, vector_word};

pub fn detected() -> bool {
    is_x86_feature_detected!("avx2")
        && is_x86_feature_detected!("bmi1")
        && is_x86_feature_detected!("bmi2")
}

#[derive(Clone, Copy)]
struct X8(__m256i);

vector_word! { X8;
    fn splat(value: u32) => _mm256_set1_epi32(value as i32);
    fn add(self, other: Self) => _mm256_add_epi32(self.0, other.0);
    fn shift(self, bits: u32) => _mm256_srlv_epi32(self.0, Self::splat(bits).0);
    fn rotate(self, bits: u32) =>
        _mm256_or_si256(self.shift(bits).0, _mm256_sllv_epi32(self.0, Self::splat(32 - bits).0));
    fn xor3(a: Self, b: Self, c: Self) => _mm256_xor_si256(_mm256_xor_si256(a.0, b.0), c.0);
    fn choose(e: Self, f: Self, g: Self) =>
        _mm256_xor_si256(_mm256_and_si256(e.0, f.0), _mm256_andnot_si256(e.0, g.0));
    fn majority(a: Self, b: Self, c: Self) => _mm256_xor_si256(
        _mm256_and_si256(_mm256_xor_si256(a.0, b.0), _mm256_xor_si256(b.0, c.0)), b.0);
}

#[target_feature(enable = "avx2")]
pub fn eight_streams(columns: &mut Columns, streams: &[&[Block]]) {
    let streams: [_; 8] = widen(streams);
    let mut state = columns.map(|row| X8(cast::<_, [__m256i; 2]>(row)[0]));
    for index in 0..streams[0].len() {
        compress(&mut state, words(streams.map(|stream| &stream[index])));
    }
    for (row, word) in columns.iter_mut().zip(state) {
        row[..8].copy_from_slice(&cast::<_, [u32; 8]>(word.0));
    }
}

#[target_feature(enable = "avx2,bmi1,bmi2")]
pub fn one_stream(columns: &mut Columns, streams: &[&[Block]]) {
    let mut state = column(columns, 0);
    // SAFETY: this function has AVX2.
    unsafe { absorb(&mut state, streams[0]) };
    set_column(columns, 0, state);
}

/// Hashes one stream. A block's schedule does not depend on the blocks before it, so eight are
/// made at once and only the rounds are serial.
///
/// # Safety
///
/// The caller must be compiled with AVX2.
#[inline(always)]
pub unsafe fn absorb<W: Word>(state: &mut [W; 8], stream: &[Block]) {
    let mut inputs = [[[0u32; 8]; 16]; 4];
    for blocks in stream.chunks(8) {
        let lanes = std::array::from_fn(|lane| blocks.get(lane).unwrap_or(&blocks[0]));
        // SAFETY: the caller has AVX2.
        let mut window = unsafe { words(lanes) };
        for (pass, (inputs, constants)) in inputs.iter_mut().zip(K.as_chunks::<16>().0).enumerate()
        {
            if pass > 0 {
                sixteen!(i => extend(&mut window, i));
            }
            sixteen!(i => inputs[i] = cast(window[i].add(X8::splat(constants[i])).0));
        }
        for lane in 0..blocks.len() {
            let mut worked = *state;
            for inputs in &inputs {
                sixteen!(i => worked = round(worked, W::splat(inputs[i][lane])));
            }
            accumulate(state, worked);
        }
    }
}

/// Turns a block for each lane into 16 big-endian words across the lanes.
#[inline]
#[target_feature(enable = "avx2")]
fn words(blocks: [&Block; 8]) -> [X8; 16] {
    let swap =
        _mm256_broadcastsi128_si256(_mm_set_epi32(0x0c0d0e0f, 0x08090a0b, 0x04050607, 0x00010203));
    let mut words = [X8(swap); 16];
    for (quarter, words) in words.as_chunks_mut::<4>().0.iter_mut().enumerate() {
        let mut rows = [swap; 4];
        for (lane, row) in rows.iter_mut().enumerate() {
            let part = |block: &Block| cast(block.as_chunks::<16>().0[quarter]);
            let both = _mm256_set_m128i(part(blocks[lane + 4]), part(blocks[lane]));
            *row = _mm256_shuffle_epi8(both, swap);
        }
        let [a, b, c, d] = rows;
        let (ab_low, ab_high) = (_mm256_unpacklo_epi32(a, b), _mm256_unpackhi_epi32(a, b));
        let (cd_low, cd_high) = (_mm256_unpacklo_epi32(c, d), _mm256_unpackhi_epi32(c, d));
        words[0].0 = _mm256_unpacklo_epi64(ab_low, cd_low);
        words[1].0 = _mm256_unpackhi_epi64(ab_low, cd_low);
        words[2].0 = _mm256_unpacklo_epi64(ab_high, cd_high);
        words[3].0 = _mm256_unpackhi_epi64(ab_high, cd_high);
    }
    words
}
