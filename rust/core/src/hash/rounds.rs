//! SHA-256's arithmetic (FIPS 180-4, 6.2.2), written once for a word or a vector of words.

pub const K: [u32; 64] = [
    0x428a2f98, 0x71374491, 0xb5c0fbcf, 0xe9b5dba5, 0x3956c25b, 0x59f111f1, 0x923f82a4, 0xab1c5ed5,
    0xd807aa98, 0x12835b01, 0x243185be, 0x550c7dc3, 0x72be5d74, 0x80deb1fe, 0x9bdc06a7, 0xc19bf174,
    0xe49b69c1, 0xefbe4786, 0x0fc19dc6, 0x240ca1cc, 0x2de92c6f, 0x4a7484aa, 0x5cb0a9dc, 0x76f988da,
    0x983e5152, 0xa831c66d, 0xb00327c8, 0xbf597fc7, 0xc6e00bf3, 0xd5a79147, 0x06ca6351, 0x14292967,
    0x27b70a85, 0x2e1b2138, 0x4d2c6dfc, 0x53380d13, 0x650a7354, 0x766a0abb, 0x81c2c92e, 0x92722c85,
    0xa2bfe8a1, 0xa81a664b, 0xc24b8b70, 0xc76c51a3, 0xd192e819, 0xd6990624, 0xf40e3585, 0x106aa070,
    0x19a4c116, 0x1e376c08, 0x2748774c, 0x34b0bcb5, 0x391c0cb3, 0x4ed8aa4a, 0x5b9cca4f, 0x682e6ff3,
    0x748f82ee, 0x78a5636f, 0x84c87814, 0x8cc70208, 0x90befffa, 0xa4506ceb, 0xbef9a3f7, 0xc67178f2,
];

/// A 32-bit word in each lane. Everything is inlined into a kernel, to get its CPU features.
pub trait Word: Copy {
    fn splat(value: u32) -> Self;
    fn add(self, other: Self) -> Self;
    fn shift(self, bits: u32) -> Self;
    fn rotate(self, bits: u32) -> Self;
    fn xor3(a: Self, b: Self, c: Self) -> Self;
    fn choose(e: Self, f: Self, g: Self) -> Self;
    fn majority(a: Self, b: Self, c: Self) -> Self;

    /// Stops the compiler from regrouping a sum. A lone stream is bound by its longest chain of
    /// additions, which regrouping lengthens.
    #[inline(always)]
    fn settled(self) -> Self {
        self
    }
}

/// Unrolls a loop of 16 steps, so that every index is a constant and words stay in registers.
macro_rules! sixteen {
    ($i:ident => $step:expr) => {
        sixteen!($i => $step; 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15)
    };
    ($i:ident => $step:expr; $($n:literal)*) => {{
        $({ let $i: usize = $n; $step; })*
    }};
}
pub(super) use sixteen;

/// Replaces word `i` of the schedule's window with the word 16 places on.
#[inline(always)]
pub fn extend<W: Word>(window: &mut [W; 16], i: usize) {
    let (x, y) = (window[(i + 1) % 16], window[(i + 14) % 16]);
    let low = W::xor3(x.rotate(7), x.rotate(18), x.shift(3));
    let high = W::xor3(y.rotate(17), y.rotate(19), y.shift(10));
    window[i] = window[i].add(low).add(window[(i + 9) % 16]).add(high);
}

/// One round. `input` is the schedule's word plus the round's constant.
#[inline(always)]
pub fn round<W: Word>([a, b, c, d, e, f, g, h]: [W; 8], input: W) -> [W; 8] {
    let sum_e = W::xor3(e.rotate(6), e.rotate(11), e.rotate(25));
    let sum_a = W::xor3(a.rotate(2), a.rotate(13), a.rotate(22));
    let t = h.add(input).settled().add(W::choose(e, f, g)).settled().add(sum_e);
    [t.add(W::majority(a, b, c).add(sum_a).settled()), a, b, c, d.add(t), e, f, g]
}

#[inline(always)]
pub fn accumulate<W: Word>(state: &mut [W; 8], worked: [W; 8]) {
    for (word, worked) in state.iter_mut().zip(worked) {
        *word = word.add(worked);
    }
}

/// Absorbs one block in every lane.
#[inline(always)]
pub fn compress<W: Word>(state: &mut [W; 8], mut window: [W; 16]) {
    let mut worked = *state;
    sixteen!(i => worked = round(worked, window[i].add(W::splat(K[i]))));
    for constants in &K.as_chunks::<16>().0[1..] {
        sixteen!(i => {
            extend(&mut window, i);
            worked = round(worked, window[i].add(W::splat(constants[i])));
        });
    }
    accumulate(state, worked);
}

impl Word for u32 {
    #[inline(always)]
    fn splat(value: u32) -> Self {
        value
    }
    #[inline(always)]
    fn add(self, other: Self) -> Self {
        self.wrapping_add(other)
    }
    #[inline(always)]
    fn shift(self, bits: u32) -> Self {
        self >> bits
    }
    #[inline(always)]
    fn rotate(self, bits: u32) -> Self {
        self.rotate_right(bits)
    }
    #[inline(always)]
    fn xor3(a: Self, b: Self, c: Self) -> Self {
        a ^ b ^ c
    }
    #[inline(always)]
    fn choose(e: Self, f: Self, g: Self) -> Self {
        (e & f) ^ (!e & g)
    }
    #[inline(always)]
    fn majority(a: Self, b: Self, c: Self) -> Self {
        // This round's `a ^ b` is the next round's `b ^ c`.
        ((a ^ b) & (b ^ c)) ^ b
    }
}

/// Implements `Word` for a private wrapper of a vector, from an expression for each operation.
macro_rules! vector_word {
    ($type:ident; $(fn $name:ident $parameters:tt => $value:expr;)*) => {
        impl $crate::hash::rounds::Word for $type {
            $(#[inline(always)]
            fn $name $parameters -> Self {
                // SAFETY: these touch only registers, and the type is private to a module that
                // uses it only in functions compiled for these instructions.
                Self(unsafe { $value })
            })*
        }
    };
}
pub(super) use vector_word;
