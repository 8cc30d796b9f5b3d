const names = Array.from({ length: 300_000 }, (_, id) => `user ${(id * 7919) % 300_000}`);
names.sort(); // once; a new name is then put in its place

setTimeout(function firstPage() {
  console.log(names.slice(0, 10).join());
});
