/** SuperEdge's grids: a copy for each value of the node label in `gridUniqKey`. */
import { asFields, asString, asStringMap } from '../../text/value.js';
import { SPEC_SHAPE, type SpecReader, type WorkloadReader } from './built-in.js';
import { copyFor, unplaced, type PodSet } from './pod-set.js';

const OWN_TEMPLATE = 'default';

export function grid(readSpec: SpecReader): WorkloadReader {
  return {
    read(object) {
      const spec = asFields(object.spec);
      const label = asString(spec.gridUniqKey);
      const assigned = [...asStringMap(spec.templates)];
      const fallback = asString(spec.defaultTemplateName) ?? OWN_TEMPLATE;

      const place = (podSet: PodSet, name: string): PodSet[] => {
        if (label === undefined) return [unplaced(podSet)];
        const placed = assigned.filter(([, used]) => used === name).map(([value]) => copyFor(podSet, label, value));
        if (name === fallback) placed.push({ ...podSet, copies: { label, except: assigned.map(([value]) => value) } });
        return placed.length > 0 ? placed : [unplaced(podSet)];
      };

      return [
        ...readSpec(asFields(spec.template), ['spec', 'template']).flatMap((podSet) => place(podSet, OWN_TEMPLATE)),
        ...Object.entries(asFields(spec.templatePool)).flatMap(([name, template]) =>
          readSpec(asFields(template), ['spec', 'templatePool', name]).flatMap((podSet) => place(podSet, name)),
        ),
      ];
    },
    shape: {
      spec: {
        gridUniqKey: true,
        template: SPEC_SHAPE,
        templatePool: { '*': SPEC_SHAPE },
        templates: true,
        defaultTemplateName: true,
      },
    },
  };
}
