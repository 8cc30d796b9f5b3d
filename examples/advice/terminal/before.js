// Writing to a terminal that is slow to read
const report = 'a line of the report\n'.repeat(20_000);

setTimeout(function print() {
  process.stdout.write(report);
});
