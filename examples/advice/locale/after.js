const dates = Array.from({ length: 2500 }, (_, day) => new Date(day * 864e5));
const formatter = new Intl.DateTimeFormat('en-US', { timeZone: 'UTC' });

setTimeout(function formatRows() {
  dates.map((date) => formatter.format(date));
});
