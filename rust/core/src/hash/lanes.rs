//! Streams files through a SHA-256 kernel's lanes, refilling each lane as its chunk ends.

use std::ops::Range;

use super::kernel::{Block, Columns, INITIAL, MAX_LANES, column, digest, set_column};
use super::pool::{BUFFER_BLOCKS, MAX_CHUNK_BLOCKS, SLACK_BLOCKS};
use super::{Feed, Kernel};

pub struct Lanes<J> {
    kernel: &'static Kernel,
    /// Lane `n` has column `n`, so that the busy lanes are always the first.
    busy: Vec<Lane<J>>,
    columns: Columns,
    /// Where each unused share of the buffer starts.
    free: Vec<usize>,
    share: usize,
}

struct Lane<J> {
    job: J,
    start: usize,
    /// The blocks of the buffer that are still to be hashed.
    pending: Range<usize>,
    length: u64,
    last: bool,
}

impl<J> Lanes<J> {
    pub fn new(kernel: &'static Kernel) -> Self {
        let lanes = kernel.lanes();
        let share = (BUFFER_BLOCKS / lanes).min(MAX_CHUNK_BLOCKS + SLACK_BLOCKS);
        Self {
            kernel,
            busy: Vec::with_capacity(lanes),
            columns: Columns::default(),
            free: (0..lanes).rev().map(|lane| lane * share).collect(),
            share,
        }
    }

    pub fn len(&self) -> usize {
        self.busy.len()
    }

    pub fn is_full(&self) -> bool {
        self.free.is_empty()
    }

    pub fn add<F: Feed<Job = J>>(
        &mut self,
        job: J,
        buffer: &mut [Block],
        feed: &mut F,
    ) -> Result<(), F::Error> {
        let start = self.free.pop().expect("a lane is free");
        let mut lane = Lane { job, start, pending: 0..0, length: 0, last: false };
        lane.refill(&mut buffer[start..][..self.share], feed)?;
        set_column(&mut self.columns, self.busy.len(), INITIAL);
        self.busy.push(lane);
        Ok(())
    }

    /// Hashes until some lane has used up its chunk, then refills or finishes such lanes.
    pub fn step<F: Feed<Job = J>>(
        &mut self,
        buffer: &mut [Block],
        feed: &mut F,
    ) -> Result<(), F::Error> {
        let tier = self.kernel.tier(self.busy.len());
        let running = tier.width().min(self.busy.len());
        let blocks = self.busy[..running].iter().map(|lane| lane.pending.len()).min().unwrap_or(0);
        let mut streams: [&[Block]; MAX_LANES] = Default::default();
        for (stream, lane) in streams.iter_mut().zip(&mut self.busy[..running]) {
            *stream = &buffer[lane.pending.start..][..blocks];
            lane.pending.start += blocks;
        }
        tier.run(&mut self.columns, &streams[..running]);
        for index in (0..running).rev() {
            let lane = &mut self.busy[index];
            if !lane.pending.is_empty() {
                continue;
            }
            if !lane.last {
                lane.refill(&mut buffer[lane.start..][..self.share], feed)?;
                continue;
            }
            let lane = self.busy.swap_remove(index);
            feed.finish(lane.job, digest(column(&self.columns, index)));
            let moved = column(&self.columns, self.busy.len());
            set_column(&mut self.columns, index, moved);
            self.free.push(lane.start);
        }
        Ok(())
    }
}

impl<J> Lane<J> {
    fn refill<F: Feed<Job = J>>(
        &mut self,
        share: &mut [Block],
        feed: &mut F,
    ) -> Result<(), F::Error> {
        let chunk = (share.len() - SLACK_BLOCKS) * 64;
        let bytes = share.as_flattened_mut();
        let filled = feed.fill(&mut self.job, &mut bytes[..=chunk])?;
        self.length += filled.length as u64;
        self.last = filled.last;
        let end = if filled.last { pad(bytes, filled.length, self.length) } else { filled.length };
        self.pending = self.start..self.start + end / 64;
        Ok(())
    }
}

/// Appends SHA-256's padding to the `used` bytes that end a message, and returns the new end.
pub fn pad(bytes: &mut [u8], used: usize, message_length: u64) -> usize {
    let end = (used + 9).next_multiple_of(64);
    bytes[used] = 0x80;
    bytes[used + 1..end - 8].fill(0);
    bytes[end - 8..end].copy_from_slice(&message_length.wrapping_mul(8).to_be_bytes());
    end
}
