import { Injectable } from '@nestjs/common';

// Types leave no lines behind, so those of the compiled script differ from these.
export interface Line {
  sku: number;
  count: number;
}

@Injectable()
export class CartService {
  async load(size: number): Promise<Line[]> {
    return Array.from({ length: size }, (_, sku) => ({ sku, count: 1 }));
  }

  duplicates(lines: Line[]): number {
    let found = 0;
    for (let i = 0; i < lines.length; i++) {
      for (let j = 0; j < i; j++) if (lines[i].sku === lines[j].sku) found++;
    }
    return found;
  }
}
