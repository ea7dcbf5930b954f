//! Typed indices.

/// Declares a number that indexes one kind of thing and cannot be taken for another.
///
/// It is kept as one more than it is, so that an `Option` of it takes no more room. The highest is `u32::MAX - 1`.
#[macro_export]
macro_rules! index_type {
    ($(#[$doc:meta])* $visibility:vis $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
        $visibility struct $name(::std::num::NonZeroU32);

        impl $name {
            #[inline]
            pub const fn new(index: usize) -> $name {
                $name(::std::num::NonZeroU32::MIN.saturating_add(index as u32))
            }

            #[inline]
            pub const fn index(self) -> usize {
                self.0.get() as usize - 1
            }
        }

        impl ::std::fmt::Debug for $name {
            fn fmt(&self, f: &mut ::std::fmt::Formatter) -> ::std::fmt::Result {
                f.debug_tuple(stringify!($name)).field(&self.index()).finish()
            }
        }

        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> ::std::result::Result<S::Ok, S::Error> {
                serializer.serialize_u32(self.index() as u32)
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> ::std::result::Result<$name, D::Error> {
                <u32 as serde::Deserialize>::deserialize(deserializer).map(|index| $name::new(index as usize))
            }
        }
    };
}
