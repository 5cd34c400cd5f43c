//! Every kernel that this CPU can run, against the sha2 and blake3 crates' own whole hashes.

use proptest::prelude::*;
use sha2::Digest as _;

use super::*;

struct Memory<'a> {
    messages: Vec<&'a [u8]>,
    digests: Vec<Option<Digest>>,
}

impl Feed for Memory<'_> {
    type Job = usize;
    type Error = ();

    fn fill(&mut self, job: &mut usize, buffer: &mut [u8]) -> Result<Filled, ()> {
        let message = &mut self.messages[*job];
        let length = message.len().min(buffer.len() - 1);
        buffer[..length].copy_from_slice(message.split_off(..length).unwrap());
        Ok(Filled { length, last: message.is_empty() })
    }

    fn finish(&mut self, job: usize, digest: Digest) {
        assert!(self.digests[job].replace(digest).is_none());
    }
}

/// Hashes messages of these lengths, each with different bytes, in every way there is.
fn check(lengths: &[usize]) {
    let mut noise = vec![0; lengths.iter().max().unwrap_or(&0) + lengths.len()];
    blake3::Hasher::new().finalize_xof().fill(&mut noise);
    let messages: Vec<_> = lengths.iter().enumerate().map(|(at, &n)| &noise[at..][..n]).collect();
    let sha256: Vec<_> = messages.iter().map(|m| Some(sha2::Sha256::digest(m).into())).collect();
    for kernel in Kernel::NAMES.into_iter().filter_map(Kernel::named) {
        assert!(pooled(Algorithm::Sha256, kernel, &messages) == sha256, "{}", kernel.name());
    }
    let blake3: Vec<_> = messages.iter().map(|m| Some(blake3::hash(m).into())).collect();
    assert!(pooled(Algorithm::Blake3, Kernel::best(), &messages) == blake3);
}

fn pooled(
    algorithm: Algorithm,
    kernel: &'static Kernel,
    messages: &[&[u8]],
) -> Vec<Option<Digest>> {
    let mut memory = Memory { messages: messages.to_vec(), digests: vec![None; messages.len()] };
    let mut pool = Pool::new(algorithm, kernel);
    for job in 0..messages.len() {
        while pool.is_full() {
            pool.step(&mut memory).unwrap();
        }
        pool.add(job, &mut memory).unwrap();
    }
    while !pool.is_empty() {
        pool.step(&mut memory).unwrap();
    }
    memory.digests
}

#[test]
fn every_short_length_is_right_with_any_number_of_lanes_busy() {
    for length in 0..=9 * 64 + 1 {
        for streams in [1, 2, 3, 8, 11, 16] {
            check(&vec![length; streams]);
        }
    }
}

#[test]
fn every_length_around_a_chunks_end_is_right() {
    for chunk in [32 << 10, (64 << 10) + 192, 128 << 10] {
        check(&Vec::from_iter(chunk - 66..chunk + 66));
    }
}

proptest! {
    #![proptest_config(crate::seeded(48))]

    #[test]
    fn mixed_lengths_are_right(
        lengths in prop::collection::vec(prop_oneof![4 => 0..2_000usize, 1 => 0..300_000usize], 0..50)
    ) {
        check(&lengths);
    }
}
