//! Sets the switches of delta networks. A route is a list of connections, each from a byte to a position.

/// The control bytes with which one network makes every connection, if it can. `distances` are its stages in order.
pub fn one_pass(size: usize, distances: &[usize], connections: &[(usize, usize)]) -> Option<Vec<u8>> {
    let (mut controls, mut settled) = (vec![0; size], vec![0; size]);
    for &(from, to) in connections {
        let mut at = to;
        for &distance in distances.iter().rev() {
            let crosses = (at ^ from) & distance;
            if settled[at] & distance != 0 && controls[at] & distance != crosses {
                return None;
            }
            settled[at] |= distance;
            controls[at] |= crosses;
            at ^= crosses;
        }
    }
    Some(controls.into_iter().map(|control| control as u8).collect())
}

/// For each connection, the position at which it can pass from a rising network into a falling one.
///
/// This is Benes's construction, which routes every permutation. It may fail where a byte goes to several places.
pub fn middles(size: usize, connections: &[(usize, usize)]) -> Option<Vec<usize>> {
    let mut middles = vec![0; connections.len()];
    for level in 0..size.ilog2() {
        // Two connections of different bytes that meet at a switch, at either end, must leave it by different sides.
        let mut meeting = vec![Vec::new(); 2 * size];
        let switches = |index: usize| {
            let ((from, to), above) = (connections[index], !0 << (level + 1));
            [from & above | middles[index], size + (to & above | middles[index])]
        };
        (0..connections.len()).for_each(|index| switches(index).into_iter().for_each(|at| meeting[at].push(index)));
        let mut sides = vec![None; connections.len()];
        for first in 0..connections.len() {
            let mut work = Vec::from_iter(sides[first].is_none().then_some((first, connections[first].0 >> level & 1)));
            while let Some((index, side)) = work.pop() {
                match sides[index].replace(side) {
                    Some(before) if before == side => continue,
                    Some(_) => return None,
                    None => {}
                }
                let rivals = switches(index).into_iter().flat_map(|at| &meeting[at]);
                work.extend(
                    rivals
                        .filter(|&&other| connections[other].0 != connections[index].0)
                        .map(|&other| (other, 1 - side)),
                );
            }
        }
        middles.iter_mut().zip(sides).for_each(|(middle, side)| *middle |= side.unwrap_or(0) << level);
    }
    Some(middles)
}
