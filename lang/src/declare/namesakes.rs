//! Gives the declarations that share a name with another pack's their qualified names.

use fief_store::{End, EnumId};

use super::{Declarations, Declarer, Global, Member};

impl Declarer {
    /// Comes after the last pack, since any may bring a namesake.
    pub(super) fn qualify_namesakes(&mut self) {
        let Declarations {
            names,
            outline,
            constants,
            functions,
            templates,
            rules,
            stages,
            events,
            patched,
            clauses,
            ..
        } = &mut self.declared;
        let (schema, mut has_namesakes) = (&mut outline.schema, false);
        let mut rename = |name: &mut _, qualified| (*name, has_namesakes) = (Clone::clone(qualified), true);
        for entry in names.world.namesakes() {
            let name = match entry.meaning {
                Global::Table(id) => &mut schema[id].name,
                Global::Enum(id) => &mut schema[id].name,
                Global::Variable(id) => &mut schema[id].name,
                Global::Constant(id) => &mut constants[id.index()].name,
                Global::Function(id) => &mut functions[id.index()].name,
            };
            rename(name, &entry.qualified);
        }
        for entry in names.members.iter().flat_map(|members| members.namesakes()) {
            let links = match entry.meaning {
                Member::Column(id) => {
                    rename(&mut schema[id].name, &entry.qualified);
                    continue;
                }
                Member::Variable(id) => {
                    rename(&mut schema[id].name, &entry.qualified);
                    continue;
                }
                Member::Function(id) => {
                    rename(&mut functions[id.index()].name, &entry.qualified);
                    continue;
                }
                Member::Linked(link) => vec![link],
                Member::Related(relation, end) => match schema[relation].relation() {
                    Some(ends) if ends.symmetric => vec![ends.from, ends.to],
                    Some(ends) => vec![if end == End::From { ends.from } else { ends.to }],
                    None => continue,
                },
            };
            for link in links {
                if let Some(name) = schema[link].link.as_mut().and_then(|link| link.collection.as_mut()) {
                    rename(name, &entry.qualified);
                }
            }
        }
        for (id, members) in (0..).map(EnumId).zip(&names.enum_members) {
            members.namesakes().for_each(|it| rename(&mut schema[id].members[it.meaning], &it.qualified));
        }
        for (event, names) in patched.iter_mut().zip(&names.options) {
            names.namesakes().for_each(|it| rename(&mut event.options[it.meaning].name, &it.qualified));
        }
        names.clauses.namesakes().for_each(|it| rename(&mut clauses[it.meaning.index()].0, &it.qualified));
        names
            .templates
            .namesakes()
            .for_each(|it| rename(&mut templates[it.meaning.index()].name, &it.qualified));
        names.rules.namesakes().for_each(|it| rename(&mut rules[it.meaning.index()].name, &it.qualified));
        names.events.namesakes().for_each(|it| rename(&mut events[it.meaning.index()].name, &it.qualified));
        names
            .stages
            .namesakes()
            .for_each(|it| rename(stages[it.meaning].name.get_or_insert_default(), &it.qualified));
        self.declared.has_namesakes = has_namesakes;
    }
}
