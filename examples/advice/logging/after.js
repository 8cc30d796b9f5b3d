const orders = Array.from({ length: 20_000 }, (_, id) => ({ id, items: [{ id, count: 1 }] }));

setTimeout(function ship() {
  console.log('shipped', orders.length, 'orders');
});
