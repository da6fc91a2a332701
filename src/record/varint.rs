//! The zigzag varints and length-prefixed fields that records are made of.
//!
//! Writers take the room that is left and move it on; the caller has measured it with the sizes here.

#[inline(always)]
fn zigzag(value: i64) -> u64 {
    ((value << 1) ^ (value >> 63)) as u64
}

#[inline(always)]
pub fn size(value: i64) -> usize {
    match zigzag(value) {
        0..0x80 => 1,
        0x80..0x4000 => 2,
        bits => bits.ilog2() as usize / 7 + 1,
    }
}

#[inline(always)]
pub fn field_size(field: Option<&[u8]>) -> usize {
    field.map_or(1, |bytes| size(bytes.len() as i64) + bytes.len())
}

#[inline(always)]
pub fn put_bytes(out: &mut &mut [u8], bytes: &[u8]) {
    let (head, rest) = std::mem::take(out).split_at_mut(bytes.len());
    head.copy_from_slice(bytes);
    *out = rest;
}

#[inline(always)]
pub fn put(out: &mut &mut [u8], value: i64) {
    let mut bits = zigzag(value);
    if (0x80..0x4000).contains(&bits) {
        return put_bytes(out, &[bits as u8 | 0x80, (bits >> 7) as u8]);
    }
    while bits >= 0x80 {
        put_bytes(out, &[bits as u8 | 0x80]);
        bits >>= 7;
    }
    put_bytes(out, &[bits as u8]);
}

#[inline(always)]
pub fn put_field(out: &mut &mut [u8], field: Option<&[u8]>) {
    match field {
        Some(bytes) => {
            put(out, bytes.len() as i64);
            put_bytes(out, bytes);
        }
        None => put(out, -1),
    }
}

/// A varint's bits, still in zigzag form.
#[inline(always)]
fn bits(input: &mut &[u8]) -> Option<u64> {
    match **input {
        [low, ref rest @ ..] if low < 0x80 => {
            *input = rest;
            Some(u64::from(low))
        }
        [low, high, ref rest @ ..] if high < 0x80 => {
            *input = rest;
            Some(u64::from(low & 0x7f) | u64::from(high) << 7)
        }
        _ => {
            let (bits, length) = long_bits(input)?;
            *input = input.get(length..)?;
            Some(bits)
        }
    }
}

#[cold]
fn long_bits(input: &[u8]) -> Option<(u64, usize)> {
    let mut bits = 0;
    for (index, byte) in input.iter().take(10).enumerate() {
        bits |= u64::from(byte & 0x7f) << (7 * index);
        if *byte < 0x80 {
            return Some((bits, index + 1));
        }
    }
    None
}

/// The bits of the varint at `at`, and the place after it.
#[inline(always)]
pub fn bits_at<const N: usize>(window: &[u8; N], at: usize) -> Option<(u64, usize)> {
    let low = window[at % N];
    if low < 0x80 {
        return Some((u64::from(low), at + 1));
    }
    let high = window[(at + 1) % N];
    if high < 0x80 {
        return Some((u64::from(low & 0x7f) | u64::from(high) << 7, at + 2));
    }
    long_bits(&window[at % N..]).map(|(bits, length)| (bits, at + length))
}

#[inline(always)]
pub fn signed(bits: u64) -> i64 {
    (bits >> 1) as i64 ^ -((bits & 1) as i64)
}

/// A length, if it is not negative.
#[inline(always)]
pub fn unsigned(bits: u64) -> Option<usize> {
    usize::try_from(bits >> 1).ok().filter(|_| bits & 1 == 0)
}

#[inline(always)]
pub fn get(input: &mut &[u8]) -> Option<i64> {
    bits(input).map(signed)
}

/// A field, which is `Some(None)` if it is null, and `None` if the input does not hold it.
#[inline(always)]
pub fn get_field<'a>(input: &mut &'a [u8]) -> Option<Option<&'a [u8]>> {
    let length = bits(input)?;
    take_field(input, length)
}

/// As [`get_field`], once the bits of its length have been read.
#[inline(always)]
pub fn take_field<'a>(input: &mut &'a [u8], length: u64) -> Option<Option<&'a [u8]>> {
    unsigned(length).map_or(Some(None), |length| input.split_off(..length).map(Some))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_width_has_the_size_that_was_measured_and_reads_back() {
        for value in (0..64).flat_map(|bit| [1_i64 << bit, (1_i64 << bit).wrapping_sub(1), -1 << bit]) {
            let mut bytes = vec![0; size(value)];
            let mut room = &mut bytes[..];
            put(&mut room, value);
            assert!(room.is_empty(), "{value}");
            assert_eq!(get(&mut &bytes[..]), Some(value));
            assert_eq!(get(&mut &bytes[..bytes.len() - 1]), None);
        }
    }
}
