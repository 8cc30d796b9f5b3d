// Logging a great deal
const orders = Array(20_000).fill({ id: 1, items: [{ id: 2, count: 1 }] });
console.log('loaded', orders.length, 'orders');

setTimeout(function ship() {
  for (const order of orders) console.log('shipped', order);
});
