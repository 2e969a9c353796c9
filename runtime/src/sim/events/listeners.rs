//! Events that follow another, or one of its options.

use fief_lang::bytecode::slot;
use fief_lang::program::{EventId, Timing};
use fief_store::Entity;

use super::{Cause, Events, Occasion, check_presence, draw_score};
use crate::sim::Play;

impl Events {
    #[inline]
    pub(super) fn queue_listeners(&mut self, play: &mut Play, heard: &Occasion) {
        if !play.content.event_index.listeners[heard.event.index()].is_empty() {
            self.draw_and_queue_listeners(play, heard);
        }
    }

    fn draw_and_queue_listeners(&mut self, play: &mut Play, heard: &Occasion) {
        let content = play.content;
        let hears = |&&id: &&EventId| match content.program()[id].timing {
            Timing::Listener { option: option @ Some(_), .. } => option == heard.taken,
            _ => true,
        };
        let listeners = content.event_index.listeners[heard.event.index()].iter().filter(hears);
        let mut drawn: Option<(i64, EventId, u64)> = None;
        for (&listener, check) in
            listeners.clone().filter_map(|id| Some((id, content.compiled[*id].check.as_ref()?)))
        {
            let mut occasion = self.listening(play, listener, heard);
            let attempt = play.state.context.history.take_try(listener, occasion.owner());
            occasion.set(slot::TRY, attempt);
            occasion.set(slot::ROLLS_CHANCE, 1);
            let passes = check_presence(play, &occasion, Some(Cause::Listening)).is_ok()
                && self.call_routine(play, check, &mut occasion, None).is_ok();
            if let Some(score) =
                draw_score(play, &occasion, content.compiled[listener].draw_site).filter(|_| passes)
                && drawn.is_none_or(|(best, ..)| score > best)
            {
                drawn = Some((score, listener, attempt));
            }
            self.recycle(occasion.values);
        }
        for &listener in listeners {
            let cause = match drawn {
                Some((_, winner, attempt)) if winner == listener => Cause::Drawn(attempt),
                _ if content.compiled[listener].check.is_some() => continue,
                _ => Cause::Listening,
            };
            let occasion = self.listening(play, listener, heard);
            let declared = &content.program()[listener];
            play.enqueue(
                listener,
                occasion.owner(),
                cause,
                &occasion.kept()[..declared.params],
                declared.span,
            );
            self.recycle(occasion.values);
        }
    }

    fn listening(&mut self, play: &mut Play, listener: EventId, heard: &Occasion) -> Occasion {
        let owner =
            if play.content.program()[listener].table.is_some() { heard.owner() } else { Entity::WORLD };
        let mut occasion = self.occasion(play, listener, owner, &[]);
        if let Timing::Listener { params, .. } = &play.content.program()[listener].timing {
            (slot::KEPT..)
                .zip(params)
                .for_each(|(slot, &position)| occasion.set(slot, heard.kept()[position]));
        }
        occasion
    }
}
