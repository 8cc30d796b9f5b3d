// Quadratic on purpose.
export function dedupe(orders) {
  const unique = [];
  for (const order of orders) {
    let seen = false;
    for (let i = 0; i < unique.length; i++) seen ||= unique[i].id === order.id; // the hot line
    if (!seen) unique.push(order);
  }
  return unique;
}
