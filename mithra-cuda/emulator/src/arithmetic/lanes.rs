//! One value for each thread of a warp, and the masks that select among them.

pub type Lanes = [u64; 32];

/// Runs `body` compiled for AVX2 and FMA if the processor has them.
#[inline(always)]
pub fn vectorised<R>(body: impl FnOnce() -> R) -> R {
    #[cfg(target_arch = "x86_64")]
    {
        #[target_feature(enable = "avx2,fma")]
        fn with_features<R>(body: impl FnOnce() -> R) -> R {
            body()
        }
        if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma") {
            // SAFETY: both features were just detected.
            return unsafe { with_features(body) };
        }
    }
    body()
}

/// The lanes in a mask, lowest first.
pub fn each(mut mask: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then_some(mask.trailing_zeros() as usize % 32);
        mask &= mask.wrapping_sub(1);
        lane
    })
}

/// The lanes that hold `wanted`.
pub fn holding(values: &Lanes, wanted: u64) -> u32 {
    let bit = |lane: usize| u64::from(values[lane] == wanted) << lane;
    vectorised(|| (0..32).fold(0, |mask, lane| mask | bit(lane))) as u32
}

/// Copies the lanes in `mask`.
pub fn blend(target: &mut Lanes, source: &Lanes, mask: u32) {
    *target = vectorised(|| {
        let mut blended = *target;
        for (lane, value) in blended.iter_mut().enumerate() {
            let chosen = (u64::from(mask) >> lane & 1).wrapping_neg();
            *value ^= (*value ^ source[lane]) & chosen;
        }
        blended
    });
}
