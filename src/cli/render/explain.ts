import type { Story } from "../../control/story.js";
import { storyBlocks } from "../../control/story-words.js";
import { renderBlocks } from "./blocks.js";
import { paragraphs } from "./table.js";

export const renderStory = (story: Story): string[] => paragraphs(...storyBlocks(story).map(renderBlocks));
