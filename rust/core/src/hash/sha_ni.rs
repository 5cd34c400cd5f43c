//! Two SHA-256 streams on the SHA extensions, interleaved so that each hides the other's latency.

use std::arch::x86_64::*;

use bytemuck::must_cast as cast;

use super::kernel::{Block, Columns, column, set_column, widen};
use super::rounds::{K, sixteen};

pub fn detected() -> bool {
    is_x86_feature_detected!("sha") && is_x86_feature_detected!("sse4.1")
}

#[target_feature(enable = "sha,sse4.1")]
pub fn two_streams(columns: &mut Columns, streams: &[&[Block]]) {
    let [first, second] = widen(streams);
    let swap = _mm_set_epi32(0x0c0d0e0f, 0x08090a0b, 0x04050607, 0x00010203);
    let constants = K.as_chunks::<4>().0;
    // The instructions keep the state in two registers, as ABEF and CDGH from the top down.
    let mut states: [[__m128i; 2]; 2] = [0, 1].map(|lane| {
        let [a, b, c, d, e, f, g, h] = column(columns, lane);
        cast([f, e, b, a, h, g, d, c])
    });
    for (first, second) in first.iter().zip(second) {
        let mut windows: [[__m128i; 4]; 2] = [cast(*first), cast(*second)];
        let mut worked = states;
        sixteen!(i => for ([abef, cdgh], window) in worked.iter_mut().zip(&mut windows) {
            let words = if i < 4 { _mm_shuffle_epi8(window[0], swap) } else { extend(*window) };
            *window = [window[1], window[2], window[3], words];
            let input = _mm_add_epi32(words, cast(constants[i]));
            *cdgh = _mm_sha256rnds2_epu32(*cdgh, *abef, input);
            *abef = _mm_sha256rnds2_epu32(*abef, *cdgh, _mm_shuffle_epi32::<0x0e>(input));
        });
        for (half, worked) in states.as_flattened_mut().iter_mut().zip(worked.as_flattened()) {
            *half = _mm_add_epi32(*half, *worked);
        }
    }
    for (lane, state) in states.into_iter().enumerate() {
        let [f, e, b, a, h, g, d, c]: [u32; 8] = cast(state);
        set_column(columns, lane, [a, b, c, d, e, f, g, h]);
    }
}

/// The four words of the schedule that follow these sixteen.
#[inline]
#[target_feature(enable = "sha,sse4.1")]
fn extend([a, b, c, d]: [__m128i; 4]) -> __m128i {
    let partial = _mm_add_epi32(_mm_sha256msg1_epu32(a, b), _mm_alignr_epi8::<4>(d, c));
    _mm_sha256msg2_epu32(partial, d)
}
