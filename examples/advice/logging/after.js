const orders = Array(20_000).fill({ id: 1, items: [{ id: 2, count: 1 }] });
console.log('loaded', orders.length, 'orders');

setTimeout(function ship() {
  console.log('shipped', orders.length, 'orders');
});
