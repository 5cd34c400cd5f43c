//! Chooses the SHA-256 code for this CPU, and trusts it only after it gives known answers.

use std::sync::OnceLock;

use super::{Digest, lanes};
#[cfg(target_arch = "x86_64")]
use super::{avx2, avx512, sha_ni};

pub const MAX_LANES: usize = 16;
pub const INITIAL: [u32; 8] = [
    0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a, 0x510e527f, 0x9b05688c, 0x1f83d9ab, 0x5be0cd19,
];

pub type Block = [u8; 64];
/// The streams' states: a row for each of the eight words, a column for each lane.
pub type Columns = [[u32; MAX_LANES]; 8];

/// One way to hash, and the numbers of streams for which it is the quickest.
#[derive(Clone, Copy)]
pub(super) struct Tier {
    least: usize,
    width: usize,
    /// Private, since only a tier whose instructions were detected may be made.
    code: unsafe fn(&mut Columns, &[&[Block]]),
}

impl Tier {
    pub fn width(&self) -> usize {
        self.width
    }

    /// Absorbs streams of one length into the first columns, and may spoil others up to `width`.
    pub fn run(&self, columns: &mut Columns, streams: &[&[Block]]) {
        // SAFETY: the code needs only its CPU features, which `tiers` detected.
        unsafe { (self.code)(columns, streams) }
    }
}

/// A set of SHA-256 routines that this CPU runs correctly.
pub struct Kernel {
    name: &'static str,
    /// Widest first. The last takes a single stream.
    tiers: Vec<Tier>,
}

impl Kernel {
    /// Quickest first.
    pub const NAMES: [&str; 4] = ["avx512", "sha-ni", "avx2", "portable"];

    pub fn best() -> &'static Self {
        Self::NAMES.into_iter().find_map(Self::named).expect("portable SHA-256 gives wrong answers")
    }

    /// `None` if the name is unknown, the CPU lacks the instructions or the self-check fails.
    pub fn named(name: &str) -> Option<&'static Self> {
        static CHECKED: [OnceLock<Option<Kernel>>; 4] = [const { OnceLock::new() }; 4];
        let index = Self::NAMES.iter().position(|known| *known == name)?;
        let check = || {
            let tiers = tiers(name).filter(|tiers| tiers.iter().all(gives_known_answers))?;
            Some(Self { name: Self::NAMES[index], tiers })
        };
        CHECKED[index].get_or_init(check).as_ref()
    }

    pub fn name(&self) -> &'static str {
        self.name
    }

    pub(super) fn lanes(&self) -> usize {
        self.tiers[0].width
    }

    pub(super) fn tier(&self, streams: usize) -> &Tier {
        self.tiers.iter().find(|tier| tier.least <= streams).expect("one tier takes one stream")
    }
}

/// The sha2 crate, which uses the CPU's SHA instructions where there are any.
const CRATE: Tier = Tier {
    least: 1,
    width: 1,
    code: |columns, streams| {
        let mut state = column(columns, 0);
        sha2::block_api::compress256(&mut state, streams[0]);
        set_column(columns, 0, state);
    },
};

fn tiers(name: &str) -> Option<Vec<Tier>> {
    match name {
        "portable" => Some(vec![CRATE]),
        #[cfg(target_arch = "x86_64")]
        "avx512" if avx512::detected() => {
            // Part-empty lanes cost as much as full ones, so the rival decides when they pay.
            let (least, mut rest) = match tiers("sha-ni") {
                Some(rest) => (11, rest),
                None => (3, vec![Tier { least: 1, width: 1, code: avx512::one_stream }]),
            };
            rest.insert(0, Tier { least, width: 16, code: avx512::sixteen_streams });
            Some(rest)
        }
        #[cfg(target_arch = "x86_64")]
        "sha-ni" if sha_ni::detected() => {
            Some(vec![Tier { least: 2, width: 2, code: sha_ni::two_streams }, CRATE])
        }
        #[cfg(target_arch = "x86_64")]
        "avx2" if avx2::detected() => Some(vec![
            Tier { least: 3, width: 8, code: avx2::eight_streams },
            Tier { least: 1, width: 1, code: avx2::one_stream },
        ]),
        _ => None,
    }
}

/// NIST's two-block examples, mixed so that a lane that gets its neighbour's data shows.
fn gives_known_answers(tier: &Tier) -> bool {
    const EXAMPLES: [(&[u8], [u32; 8]); 2] = [
        (
            b"abcdbcdecdefdefgefghfghighijhijkijkljklmklmnlmnomnopnopq",
            [
                0x248d6a61, 0xd20638b8, 0xe5c02693, 0x0c3e6039, 0xa33ce459, 0x64ff2167, 0xf6ecedd4,
                0x19db06c1,
            ],
        ),
        (
            b"abcdefghbcdefghicdefghijdefghijkefghijklfghijklmghijklmn\
              hijklmnoijklmnopjklmnopqklmnopqrlmnopqrsmnopqrstnopqrstu",
            [
                0xcf5b16a7, 0x78af8380, 0x036ce59e, 0x7b049237, 0x0b249b11, 0xe8f07a51, 0xafac4503,
                0x7afee9d1,
            ],
        ),
    ];
    let padded = EXAMPLES.map(|(message, _)| {
        let mut blocks = [[0; 64]; 2];
        blocks.as_flattened_mut()[..message.len()].copy_from_slice(message);
        lanes::pad(blocks.as_flattened_mut(), message.len(), message.len() as u64);
        blocks
    });
    let example = |lane: usize| lane.count_ones() as usize % 2;
    let streams: Vec<_> = (0..tier.width).map(|lane| &padded[example(lane)][..]).collect();
    let mut columns = INITIAL.map(|word| [word; MAX_LANES]);
    tier.run(&mut columns, &streams);
    (0..tier.width).all(|lane| column(&columns, lane) == EXAMPLES[example(lane)].1)
}

#[inline(always)]
pub fn column(columns: &Columns, lane: usize) -> [u32; 8] {
    std::array::from_fn(|word| columns[word][lane])
}

#[inline(always)]
pub fn set_column(columns: &mut Columns, lane: usize, state: [u32; 8]) {
    for (row, word) in columns.iter_mut().zip(state) {
        row[lane] = word;
    }
}

pub fn digest(state: [u32; 8]) -> Digest {
    bytemuck::must_cast(state.map(u32::to_be_bytes))
}

/// Exactly `N` streams of one length: idle lanes repeat the first.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
pub fn widen<'a, const N: usize>(streams: &[&'a [Block]]) -> [&'a [Block]; N] {
    std::array::from_fn(|lane| &streams.get(lane).unwrap_or(&streams[0])[..streams[0].len()])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_self_check_rejects_code_that_is_wrong_in_one_lane() {
        assert!(gives_known_answers(&CRATE));
        assert!(!gives_known_answers(&Tier { width: 2, ..CRATE }));
    }

    #[test]
    fn every_kernel_that_the_cpu_has_passes_its_self_check() {
        for name in Kernel::NAMES {
            assert_eq!(tiers(name).is_some(), Kernel::named(name).is_some(), "{name}");
        }
    }
}
