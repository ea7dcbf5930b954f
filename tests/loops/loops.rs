//! Loops for rustc to vectorize. With `--cfg caller` this is their caller, which runs the one that `n` names.
#![no_std]

use core::arch::x86_64::__m128i;

#[repr(C)]
pub struct Span<T>(*mut T, usize);

#[repr(C)]
pub struct Summary {
    least: u32,
    mean: f32,
    wide: u128,
}

macro_rules! functions {
    ($(fn $name:ident($($parameter:ident: $ty:ty),*) $(-> $result:ty)? $body:block)*) => {$(
        #[cfg(not(caller))]
        #[unsafe(no_mangle)]
        pub extern "C" fn $name($($parameter: $ty),*) $(-> $result)? $body
        #[cfg(caller)]
        unsafe extern "C" {
            fn $name($($parameter: $ty),*) $(-> $result)?;
        }
    )*};
}

#[cfg(not(caller))]
fn items<'a, T>(span: Span<T>) -> core::slice::IterMut<'a, T> {
    unsafe { core::slice::from_raw_parts_mut(span.0, span.1) }.iter_mut()
}

functions! {
    fn add(out: Span<u8>, a: Span<u8>) { items(out).zip(items(a)).for_each(|(out, a)| *out = out.saturating_add(*a)) }
    fn scale(out: Span<f32>, a: Span<i16>) { items(out).zip(items(a)).for_each(|(out, a)| *out = f32::from(*a) * 0.25) }
    fn whole(out: Span<i32>, a: Span<f32>) { items(out).zip(items(a)).for_each(|(out, a)| *out = *a as i32) }
    fn digits(out: Span<u32>, a: Span<u32>) { items(out).zip(items(a)).for_each(|(out, a)| *out = *a % 10 + a.count_ones()) }
    fn copy(out: Span<u16>, a: Span<u16>) { items(out).zip(items(a)).for_each(|(out, a)| *out = *a) }
    fn count(a: Span<u8>, b: Span<u8>) -> usize { items(a).zip(items(b)).filter(|(a, b)| a < b).count() }
    fn checked(a: Span<u32>) -> u64 { items(a).try_fold(1u64, |all, a| all.checked_mul(u64::from(*a | 1))).unwrap_or(0) }
    fn summarize(a: Span<u32>) -> Summary {
        let (least, sum) = items(a).fold((u32::MAX, 0u64), |(least, sum), a| (least.min(*a), sum + u64::from(*a)));
        Summary { least, mean: sum as f32, wide: u128::from(sum) * u128::from(!sum) }
    }
}

#[cfg(not(caller))]
#[unsafe(no_mangle)]
#[expect(improper_ctypes_definitions, reason = "a vector in a C signature is what is being tested")]
pub extern "C" fn mix(a: __m128i, b: __m128i) -> __m128i {
    unsafe { core::arch::x86_64::_mm_unpacklo_epi16(a, core::arch::x86_64::_mm_add_epi8(a, b)) }
}

// Stable Rust cannot import a function of vectors, but it can call one through a pointer.
#[cfg(caller)]
unsafe extern "C" {
    fn mix();
}

#[cfg(caller)]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kernel(out: *mut u8, a: *mut u8, b: *mut u8, n: u32) {
    macro_rules! span {
        ($start:ident) => {
            Span($start.cast(), n as usize >> 8)
        };
    }
    unsafe {
        match n as u8 {
            0 => add(span!(out), span!(a)),
            1 => scale(span!(out), span!(a)),
            2 => whole(span!(out), span!(a)),
            3 => digits(span!(out), span!(a)),
            4 => copy(span!(out), span!(a)),
            5 => *out.cast() = count(span!(a), span!(b)),
            6 => *out.cast() = checked(span!(a)),
            7 => {
                let summary = summarize(span!(a));
                *out.cast() = [summary.least.into(), summary.mean.to_bits().into(), summary.wide];
            }
            _ => {
                let mix: extern "C" fn(__m128i, __m128i) -> __m128i = core::mem::transmute(mix as *const ());
                *out.cast() = core::hint::black_box(mix)(*a.cast(), *b.cast());
            }
        }
    }
}
