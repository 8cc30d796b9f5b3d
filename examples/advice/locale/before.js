// Formatting or comparing by locale
const dates = Array.from({ length: 2500 }, (_, day) => new Date(day * 864e5));

setTimeout(function formatRows() {
  dates.map((date) => date.toLocaleDateString('en-US', { timeZone: 'UTC' }));
});
