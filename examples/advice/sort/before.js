// Sorting a large array
const names = Array.from({ length: 300_000 }, (_, id) => `user ${(id * 7919) % 300_000}`);

setTimeout(function firstPage() {
  console.log(names.sort().slice(0, 10).join());
});
