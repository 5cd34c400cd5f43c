//! SHA-256 with AVX-512: sixteen streams at once, or one for CPUs without SHA-NI.

use std::arch::asm;
use std::arch::x86_64::*;

use bytemuck::must_cast as cast;

use super::avx2;
use super::kernel::{Block, Columns, column, set_column, widen};
use super::rounds::{Word, compress, vector_word};

pub fn detected() -> bool {
    is_x86_feature_detected!("avx512f")
        && is_x86_feature_detected!("avx512bw")
        && is_x86_feature_detected!("avx512vl")
}

#[derive(Clone, Copy)]
struct X16(__m512i);

vector_word! { X16;
    fn splat(value: u32) => _mm512_set1_epi32(value as i32);
    fn add(self, other: Self) => _mm512_add_epi32(self.0, other.0);
    fn shift(self, bits: u32) => _mm512_srlv_epi32(self.0, Self::splat(bits).0);
    fn rotate(self, bits: u32) => _mm512_rorv_epi32(self.0, Self::splat(bits).0);
    fn xor3(a: Self, b: Self, c: Self) => _mm512_ternarylogic_epi32::<0x96>(a.0, b.0, c.0);
    fn choose(e: Self, f: Self, g: Self) => _mm512_ternarylogic_epi32::<0xca>(e.0, f.0, g.0);
    fn majority(a: Self, b: Self, c: Self) => _mm512_ternarylogic_epi32::<0xe8>(a.0, b.0, c.0);
}

#[target_feature(enable = "avx512f,avx512bw")]
pub fn sixteen_streams(columns: &mut Columns, streams: &[&[Block]]) {
    let streams: [_; 16] = widen(streams);
    let mut state = columns.map(|row| X16(cast(row)));
    for index in 0..streams[0].len() {
        let mut rows = [_mm512_setzero_si512(); 16];
        for (row, stream) in rows.iter_mut().zip(&streams) {
            *row = cast(stream[index]);
        }
        compress(&mut state, words(rows));
    }
    *columns = state.map(|row| cast(row.0));
}

/// One word, kept in a vector register for the sake of three-way logic.
#[derive(Clone, Copy)]
struct X1(__m128i);

vector_word! { X1;
    fn splat(value: u32) => _mm_set1_epi32(value as i32);
    fn add(self, other: Self) => _mm_add_epi32(self.0, other.0);
    fn shift(self, bits: u32) => _mm_srlv_epi32(self.0, Self::splat(bits).0);
    fn rotate(self, bits: u32) => _mm_rorv_epi32(self.0, Self::splat(bits).0);
    fn xor3(a: Self, b: Self, c: Self) => _mm_ternarylogic_epi32::<0x96>(a.0, b.0, c.0);
    fn choose(e: Self, f: Self, g: Self) => _mm_ternarylogic_epi32::<0xca>(e.0, f.0, g.0);
    fn majority(a: Self, b: Self, c: Self) => _mm_ternarylogic_epi32::<0xe8>(a.0, b.0, c.0);
    fn settled(self) => {
        let mut word = self.0;
        asm!("/* {} */", inout(xmm_reg) word, options(pure, nomem, nostack, preserves_flags));
        word
    };
}

/// A round takes 16 instructions this way, and 24 in the general registers.
#[target_feature(enable = "avx512f,avx512bw,avx512vl")]
pub fn one_stream(columns: &mut Columns, streams: &[&[Block]]) {
    let mut state = column(columns, 0).map(X1::splat);
    // SAFETY: AVX-512 includes AVX2.
    unsafe { avx2::absorb(&mut state, streams[0]) };
    set_column(columns, 0, state.map(|word| cast::<_, [u32; 4]>(word.0)[0]));
}

/// Turns a block for each lane into 16 big-endian words across the lanes.
#[inline]
#[target_feature(enable = "avx512f,avx512bw")]
fn words(rows: [__m512i; 16]) -> [X16; 16] {
    let swap = _mm512_set4_epi32(0x0c0d0e0f, 0x08090a0b, 0x04050607, 0x00010203);
    let mut quads = rows;
    for at in [0, 4, 8, 12] {
        let [a, b, c, d] = [rows[at], rows[at + 1], rows[at + 2], rows[at + 3]];
        let (ab_low, ab_high) = (_mm512_unpacklo_epi32(a, b), _mm512_unpackhi_epi32(a, b));
        let (cd_low, cd_high) = (_mm512_unpacklo_epi32(c, d), _mm512_unpackhi_epi32(c, d));
        quads[at] = _mm512_unpacklo_epi64(ab_low, cd_low);
        quads[at + 1] = _mm512_unpackhi_epi64(ab_low, cd_low);
        quads[at + 2] = _mm512_unpacklo_epi64(ab_high, cd_high);
        quads[at + 3] = _mm512_unpackhi_epi64(ab_high, cd_high);
    }
    let mut words = [X16(swap); 16];
    for at in 0..4 {
        let [a, b, c, d] = [quads[at], quads[at + 4], quads[at + 8], quads[at + 12]];
        let (ab_even, ab_odd) =
            (_mm512_shuffle_i32x4::<0x88>(a, b), _mm512_shuffle_i32x4::<0xdd>(a, b));
        let (cd_even, cd_odd) =
            (_mm512_shuffle_i32x4::<0x88>(c, d), _mm512_shuffle_i32x4::<0xdd>(c, d));
        words[at].0 = _mm512_shuffle_i32x4::<0x88>(ab_even, cd_even);
        words[at + 4].0 = _mm512_shuffle_i32x4::<0x88>(ab_odd, cd_odd);
        words[at + 8].0 = _mm512_shuffle_i32x4::<0xdd>(ab_even, cd_even);
        words[at + 12].0 = _mm512_shuffle_i32x4::<0xdd>(ab_odd, cd_odd);
    }
    for word in &mut words {
        word.0 = _mm512_shuffle_epi8(word.0, swap);
    }
    words
}
