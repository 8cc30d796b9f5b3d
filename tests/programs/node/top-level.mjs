import { setTimeout as sleep } from 'node:timers/promises';
import timing from './timing.js';

timing.print({ blocked: timing.block(300) });
sleep(30);
